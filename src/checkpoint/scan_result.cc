#include "checkpoint/scan_result.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "util/text.h"

namespace nanwatch {
namespace {

// A weight has jumped when it grew by this factor, to at least this size. The floor keeps out a
// bias that starts near zero.
constexpr double kJumpFactor = 100;
constexpr double kJumpFloor = 10;

// Scalars are scales and counters, and 8-bit weights are stretched over their whole range.
bool is_learnt_weight(const TensorResult& tensor) {
  return tensor.part == Part::kModel && element_count(tensor.shape) > 1 &&
         tensor.dtype->format.word_bytes > 1 && tensor.max_abs() && !is_statistic(tensor.name);
}

double bad_fraction(const TensorResult& tensor) {
  return static_cast<double>(tensor.counts.nan + tensor.counts.inf) /
         static_cast<double>(element_count(tensor.shape));
}

// File names hold the step, so they differ between checkpoints of several files.
std::string lasting_name(const ScanResult& result, const TensorResult& tensor) {
  const std::size_t colon = result.checkpoint.entries.size() > 1 ? tensor.name.find(':') : 0;
  return without_numbers(tensor.name.substr(0, colon)) + tensor.name.substr(colon);
}

std::map<std::string, double> weights_of(const ScanResult& result) {
  std::map<std::string, double> weights;
  for (const TensorResult& tensor : result.tensors) {
    if (!is_learnt_weight(tensor)) continue;
    double& largest = weights[lasting_name(result, tensor)];
    largest = std::max(largest, *tensor.max_abs());
  }
  return weights;
}

}  // namespace

bool TensorResult::damaged() const {
  if (counts.nan > 0) return true;
  if (counts.inf == 0) return false;
  if (part == Part::kOptimizer) return true;
  // Whatever its name, a tensor of only 0 and -inf is an additive mask.
  const bool mask = counts.positive_inf == 0 && (is_mask(name) || max_abs() == 0.0);
  return !mask && !is_running_extreme(name);
}

std::string Jump::text() const {
  return fmt::format("{} of {} grew over {}-fold since {}: {} from {:.3g} to {:.3g}", grown,
                     counted(static_cast<std::int64_t>(compared), "weight tensor"), kJumpFactor,
                     std::filesystem::path(since).filename().string(), tensor, from, to);
}

std::string_view name_of(ScanStatus status) {
  constexpr std::string_view kNames[] = {"clean", "nonfinite", "unreadable"};
  return kNames[static_cast<int>(status)];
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
  for (const Damage& part : damage_by_part(*this)) {
    if (part.damaged.empty()) continue;
    damage += fmt::format("{}{}: {}", damage.empty() ? "" : "; ", name_of(part.part), part.text());
  }
  if (!damage.empty()) return damage;
  if (checkpoint.crash_dump) return "a dump written when training failed";
  if (jump && jump->widespread()) return "finite, but " + jump->text();
  if (std::ranges::none_of(tensors, [](const TensorResult& tensor) {
        return tensor.part == Part::kModel || tensor.part == Part::kAveraged;
      })) {
    return "it holds no floating-point weights";
  }
  if (!checkpoint.lacks.empty()) {
    return fmt::format("unfinished: it lacks a file {} that the save before it has",
                       checkpoint.lacks);
  }
  return "";
}

std::string Damage::text() const {
  const bool nan = std::ranges::any_of(damaged, [](const auto* t) { return t->counts.nan > 0; });
  const bool inf = std::ranges::any_of(damaged, [](const auto* t) { return t->counts.inf > 0; });
  const char* what = nan ? "NaN" : "Inf";
  return fmt::format("{} of {} {} {}", damaged.size(),
                     counted(static_cast<std::int64_t>(tensors), "tensor"),
                     damaged.size() == 1 ? "holds" : "hold", nan && inf ? "NaN or Inf" : what);
}

std::vector<Damage> damage_by_part(const ScanResult& result) {
  std::vector<Damage> parts = {
      {Part::kModel}, {Part::kAveraged}, {Part::kOptimizer}, {Part::kOther}};
  for (const TensorResult& tensor : result.tensors) {
    Damage& part = parts[static_cast<int>(tensor.part)];
    ++part.tensors;
    if (tensor.damaged()) part.damaged.push_back(&tensor);
  }
  std::erase_if(parts, [](const Damage& part) { return part.tensors == 0; });
  for (Damage& part : parts) {
    std::ranges::sort(part.damaged, {}, [](const TensorResult* tensor) {
      return std::tuple(-bad_fraction(*tensor), ~(tensor->counts.nan + tensor->counts.inf), tensor);
    });
  }
  return parts;
}

bool may_have_jumped(const ScanResult& result) {
  const std::map<std::string, double> weights = weights_of(result);
  const auto large = std::ranges::count_if(weights, [](auto& w) { return w.second >= kJumpFloor; });
  return large > 0 && 2 * static_cast<std::size_t>(large) >= weights.size();
}

std::optional<Jump> jump_between(const ScanResult& earlier, const ScanResult& later) {
  const std::map<std::string, double> before = weights_of(earlier);
  Jump jump{.since = earlier.checkpoint.path};
  for (const auto& [name, to] : weights_of(later)) {
    ++jump.compared;
    const auto known = before.find(name);
    if (known == before.end()) continue;
    const double from = known->second;
    if (from == 0 || to < kJumpFloor || to < from * kJumpFactor) continue;
    if (jump.grown++ == 0 || to / from > jump.to / jump.from) {
      jump.tensor = name;
      jump.from = from;
      jump.to = to;
    }
  }
  return jump.grown > 0 ? std::optional(jump) : std::nullopt;
}

}  // namespace nanwatch
