#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "util/enum_names.h"

namespace nanwatch {

// What a metric means to the rules.
enum class Role : std::uint8_t {
  kOther,
  kValidation,
  kRunningMean,
  kGradNorm,
  kLossScale,
  kLearningRate,
  kSkipped,
  kLoss
};
BOOST_DESCRIBE_ENUM(Role, kOther, kValidation, kRunningMean, kGradNorm, kLossScale, kLearningRate,
                    kSkipped, kLoss)

// kSummary is a mean over an epoch. It is stored, and judged only where no step is logged.
enum class RecordKind : std::uint8_t { kTrain, kValidation, kSummary };
BOOST_DESCRIBE_ENUM(RecordKind, kTrain, kValidation, kSummary)

struct Metric {
  std::string name;
  Role role = Role::kOther;
  // NOLINTNEXTLINE(modernize-use-nullptr): the generated comparison is against literal 0.
  friend auto operator<=>(const Metric&, const Metric&) = default;
};

// The metrics of a record, in order. Most records of a log share one, so what the rules need to
// know about names is worked out once. The indices are into `metrics`.
struct Layout {
  RecordKind kind = RecordKind::kTrain;
  std::vector<Metric> metrics;
  std::optional<std::size_t> primary;   // The loss that spikes, zeros and freezes are judged by.
  std::optional<std::size_t> decaying;  // The running mean behind `estimated_step`.
  std::array<std::optional<std::size_t>, kCountOf<Role>> first_of;

  [[nodiscard]] const std::optional<std::size_t>& first(Role role) const {
    return first_of[static_cast<std::size_t>(role)];
  }
};

// Keeps one copy of each of a run's layouts, at an address that lasts as long as the table. Safe on
// any thread.
class LayoutTable {
 public:
  static constexpr std::size_t kMaxLayouts = 4096;
  static constexpr std::size_t kMaxNames = 65536;  // Over all layouts.

  enum class Room { kLimited, kAlways };

  // Null when `layout` is new and the table is full.
  [[nodiscard]] const Layout* intern(Layout layout, Room room);

 private:
  using Key = std::tuple<RecordKind, std::vector<Metric>, std::optional<std::size_t>,
                         std::optional<std::size_t>>;

  std::mutex mutex_;
  std::map<Key, Layout> layouts_;
  std::size_t names_ = 0;
};

}  // namespace nanwatch
