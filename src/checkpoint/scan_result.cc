#include "checkpoint/scan_result.h"

#include <fmt/core.h>

#include <algorithm>

#include "util/text.h"

namespace nanwatch {
namespace {

double bad_fraction(const TensorResult& tensor) {
  return static_cast<double>(tensor.counts.nan + tensor.counts.inf) /
         static_cast<double>(element_count(tensor.shape));
}

}  // namespace

bool TensorResult::damaged() const {
  if (counts.nan > 0) return true;
  if (counts.inf == 0) return false;
  if (part == StatePart::kOptimizer) return true;
  // Whatever its name, a tensor of only 0 and -inf is an additive mask.
  const bool mask = counts.positive_inf == 0 && (is_mask(name) || max_abs() == 0.0);
  return !mask && !is_running_extreme(name);
}

ScanStatus ScanResult::status() const {
  if (!failure.empty()) return ScanStatus::kUnreadable;
  return std::ranges::any_of(tensors, &TensorResult::nonfinite) ? ScanStatus::kNonfinite
                                                                : ScanStatus::kClean;
}

bool ScanResult::damaged() const { return std::ranges::any_of(tensors, &TensorResult::damaged); }

std::string ScanResult::objection() const {
  if (!failure.empty()) return failure;
  std::string damage;
  for (const PartDamage& part : damage_by_part(*this)) {
    if (part.damaged.empty()) continue;
    damage += fmt::format("{}{}: {}", damage.empty() ? "" : "; ", name_of(part.part), part.text());
  }
  if (!damage.empty()) return damage;
  if (checkpoint.crash_dump) return "a dump written when training failed";
  if (jump && jump->widespread()) return "finite, but " + jump->text();
  if (std::ranges::none_of(tensors, [](const TensorResult& tensor) {
        return tensor.part == StatePart::kModel || tensor.part == StatePart::kAveraged;
      })) {
    return "it holds no floating-point weights";
  }
  if (!checkpoint.lacks.empty()) {
    return fmt::format("unfinished: it lacks a file {} that a finished save has", checkpoint.lacks);
  }
  return "";
}

std::string PartDamage::text() const {
  const bool nan = std::ranges::any_of(damaged, [](const auto* t) { return t->counts.nan > 0; });
  const bool inf = std::ranges::any_of(damaged, [](const auto* t) { return t->counts.inf > 0; });
  const char* what = nan ? "NaN" : "Inf";
  return fmt::format("{} of {} {} {}", damaged.size(),
                     counted(static_cast<std::int64_t>(tensors), "tensor"),
                     damaged.size() == 1 ? "holds" : "hold", nan && inf ? "NaN or Inf" : what);
}

std::vector<PartDamage> damage_by_part(const ScanResult& result) {
  std::vector<PartDamage> parts = {
      {StatePart::kModel}, {StatePart::kAveraged}, {StatePart::kOptimizer}, {StatePart::kOther}};
  for (const TensorResult& tensor : result.tensors) {
    PartDamage& part = parts[static_cast<int>(tensor.part)];
    ++part.tensors;
    if (tensor.damaged()) part.damaged.push_back(&tensor);
  }
  std::erase_if(parts, [](const PartDamage& part) { return part.tensors == 0; });
  for (PartDamage& part : parts) {
    std::ranges::sort(part.damaged, {}, [](const TensorResult* tensor) {
      return std::tuple(-bad_fraction(*tensor), ~(tensor->counts.nan + tensor->counts.inf), tensor);
    });
  }
  return parts;
}

}  // namespace nanwatch
