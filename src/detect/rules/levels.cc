#include "detect/rules/levels.h"

#include <algorithm>

namespace nanwatch {
namespace {

constexpr std::size_t kMostLosses = 4;
const LossLevels kUnseen;

// A database of schema 1 does not always say which loss its levels are of.
auto find_loss(auto& losses, std::string_view metric) {
  return std::ranges::find_if(losses, [&](const LossLevels& levels) {
    return same_text(levels.metric, metric) || levels.metric.empty();
  });
}

void take_if_set(std::optional<double>& value, const std::optional<double>& later) {
  if (later) value = later;
}

}  // namespace

const LossLevels& Levels::find(std::string_view metric) const {
  const auto found = find_loss(losses, metric);
  return found == losses.end() || metric.empty() ? kUnseen : *found;
}

LossLevels& Levels::find_or_add(std::string_view metric) {
  const auto found = find_loss(losses, metric);
  if (found != losses.end()) {
    if (found->metric.empty()) found->metric = metric;
    return *found;
  }
  if (losses.size() == kMostLosses) losses.pop_back();
  return losses.emplace_back(std::string(metric));
}

void Levels::append(const Levels& later) {
  for (const LossLevels& next : later.losses) {
    LossLevels& own = for_adding(next.metric);
    for (const auto& value :
         {next.first, next.lowest, next.highest, next.latest_nonzero, next.latest}) {
      if (value) own.add(*value);
    }
    own.usual.append(next.usual);
    own.not_positive += next.not_positive;
  }
  grad_norms.append(later.grad_norms);
  take_if_set(loss, later.loss);
  take_if_set(learning_rate, later.learning_rate);
  take_if_set(grad_norm, later.grad_norm);
  take_if_set(loss_scale, later.loss_scale);
  decaying_mean = later.decaying_mean;
  skips = later.skips;
}

}  // namespace nanwatch
