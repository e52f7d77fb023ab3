#include "checkpoint/weight_jump.h"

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
  return tensor.part == StatePart::kModel && element_count(tensor.shape) > 1 &&
         tensor.dtype->format.word_bytes > 1 && tensor.max_abs() && !is_statistic(tensor.name);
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

std::string WeightJump::text() const {
  return fmt::format("{} of {} grew over {}-fold since {}: {} from {:.3g} to {:.3g}", grown,
                     counted(static_cast<std::int64_t>(compared), "weight tensor"), kJumpFactor,
                     std::filesystem::path(since).filename().string(), tensor, from, to);
}

bool may_have_jumped(const ScanResult& result) {
  const std::map<std::string, double> weights = weights_of(result);
  const auto large = std::ranges::count_if(weights, [](auto& w) { return w.second >= kJumpFloor; });
  return large > 0 && 2 * static_cast<std::size_t>(large) >= weights.size();
}

std::optional<WeightJump> jump_between(const ScanResult& earlier, const ScanResult& later) {
  const std::map<std::string, double> before = weights_of(earlier);
  WeightJump jump{.since = earlier.checkpoint.path};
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
