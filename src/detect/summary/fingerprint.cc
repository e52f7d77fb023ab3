#include "detect/summary/fingerprint.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "util/hash.h"

namespace nanwatch {
namespace {

Position nth(const Fingerprint::Stride& stride, std::int64_t index) {
  Position position = stride.first;
  if (position.step) *position.step += index * stride.step;
  return position;
}

// How many of the stride's records satisfy `before`, which must hold for a leading part.
template <typename Predicate>
std::int64_t leading(const Fingerprint::Stride& stride, Predicate before) {
  std::int64_t low = 0;
  std::int64_t high = stride.count;
  while (low < high) {
    const std::int64_t middle = low + (high - low) / 2;
    if (before(nth(stride, middle))) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

}  // namespace

void Fingerprint::add(const Position& position, std::uint64_t values_hash, double loss) {
  if (count++ == 0) first_hash = values_hash;
  last_hash = values_hash;
  running_hash = mixed_in(running_hash, std::bit_cast<std::uint64_t>(loss));
  if (is_power_of_two(count)) {
    milestones.push_back(static_cast<std::uint32_t>(running_hash));
  }

  if (!strides.empty() && position.step && strides.back().first.step &&
      strides.back().first.epoch == position.epoch) {
    Stride& stride = strides.back();
    const std::int64_t distance = *position.step - *stride.first.step;
    if (distance <= 0) return;  // Another rank's record in a shared stream.
    if (stride.count == 1) stride.step = distance;
    if (distance == stride.step * stride.count) ++stride.count;
    if (distance < stride.step * stride.count) return;
  }
  if (strides.size() == kStrides) strides.erase(strides.begin());
  strides.push_back({.first = position});
}

bool Fingerprint::same_start(const Fingerprint& other) const {
  if (first_hash != other.first_hash || count == 0 || other.count == 0) return false;
  if (count == other.count) return running_hash == other.running_hash;
  const std::size_t common = std::min(milestones.size(), other.milestones.size()) - 1;
  return milestones[common] == other.milestones[common];
}

std::int64_t Fingerprint::count_after(const Position& position) const {
  std::int64_t after = 0;
  for (const Stride& stride : strides) {
    after += stride.count - leading(stride, [&](const Position& at) {
               return sort_key(at) <= sort_key(position);
             });
  }
  return after;
}

std::optional<Position> Fingerprint::last_before(const Position& position) const {
  for (const Stride& stride : strides | std::views::reverse) {
    const std::int64_t before =
        leading(stride, [&](const Position& at) { return probably_before(at, position); });
    if (before > 0) return nth(stride, before - 1);
  }
  return std::nullopt;
}

std::optional<std::int64_t> Fingerprint::interval() const {
  // The longest stride, because two records either side of a gap form one too.
  const auto longest = std::ranges::max_element(
      strides, {}, [](const Stride& stride) { return std::pair(stride.count, -stride.step); });
  if (longest != strides.end() && longest->count > 1) return longest->step;
  if (strides.size() < 2) return std::nullopt;
  return steps_between(strides[strides.size() - 2].first, strides.back().first);
}

std::uint64_t hash_of_values(const Record& record) {
  auto hash = static_cast<std::uint64_t>(record.position.step.value_or(-1));
  for (const double value : record.values) {
    hash = std::rotl(hash, 7) + std::bit_cast<std::uint64_t>(value);
  }
  return mixed_in(hash, std::bit_cast<std::uint64_t>(record.position.epoch.value_or(-1)));
}

}  // namespace nanwatch
