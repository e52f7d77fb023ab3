#pragma once

#include <optional>
#include <string>
#include <vector>

#include "checkpoint/discover/checkpoint.h"
#include "checkpoint/discover/naming.h"
#include "checkpoint/formats/dtype.h"
#include "checkpoint/formats/view.h"
#include "util/enum_names.h"

namespace nanwatch {

struct TensorResult {
  std::string name;  // Unique. Starts with "FILE:" in a checkpoint of several files.
  const Dtype* dtype;
  Shape shape;
  StatePart part;
  Counts counts;

  [[nodiscard]] std::optional<double> max_abs() const { return dtype->max_abs(counts); }
  [[nodiscard]] bool nonfinite() const { return counts.nan > 0 || counts.inf > 0; }
  // Any NaN, or an Inf that is not there by design as in a mask.
  [[nodiscard]] bool damaged() const;
};

// Weights that are finite, but far larger than in an earlier checkpoint.
struct WeightJump {
  std::string since;   // That checkpoint's path.
  std::string tensor;  // The one that grew most.
  double from = 0;
  double to = 0;
  std::size_t grown = 0;
  std::size_t compared = 0;

  [[nodiscard]] bool widespread() const { return 2 * grown >= compared; }
  [[nodiscard]] std::string text() const;
};

enum class ScanStatus { kClean, kNonfinite, kUnreadable };
BOOST_DESCRIBE_ENUM(ScanStatus, kClean, kNonfinite, kUnreadable)

struct ScanResult {
  Checkpoint checkpoint;
  std::string failure;  // Why some or all of it could not be read.
  std::vector<TensorResult> tensors;
  std::vector<std::string> notes;
  std::optional<WeightJump> jump;
  std::string passed_over;  // Why it was not offered, though usable by itself.

  [[nodiscard]] ScanStatus status() const;
  // Why training should not resume from it; empty when it can.
  [[nodiscard]] std::string objection() const;
  [[nodiscard]] bool usable() const { return objection().empty(); }
  [[nodiscard]] bool damaged() const;
};

// How one part of a checkpoint has fared.
struct PartDamage {
  StatePart part;
  std::size_t tensors = 0;
  std::vector<const TensorResult*> damaged;  // Worst first.

  [[nodiscard]] std::string text() const;  // "3 of 8 tensors hold NaN"
};
// For the parts that have tensors. The result points into `result`.
[[nodiscard]] std::vector<PartDamage> damage_by_part(const ScanResult& result);

}  // namespace nanwatch
