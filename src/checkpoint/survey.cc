#include "checkpoint/survey.h"

namespace nanwatch {

const ScanResult& Survey::result(std::size_t index) {
  if (results_[index]) return *results_[index];
  ScanResult& found = results_[index].emplace(scan_(checkpoints_[index]));
  if (!found.failure.empty() || found.damaged()) return found;

  const bool decisive = may_have_jumped(found);
  const std::string folder = found.checkpoint.folder();
  for (std::size_t before = index; before-- > 0;) {
    if (checkpoints_[before].crash_dump || checkpoints_[before].folder() != folder) continue;
    if (!decisive && !results_[before]) break;
    if (const ScanResult& earlier = result(before); earlier.usable()) {
      found.jump = jump_between(earlier, found);
      break;
    }
  }
  return found;
}

std::optional<std::size_t> Survey::newest_usable(const std::function<bool(std::size_t)>& eligible) {
  for (std::size_t index = checkpoints_.size(); index-- > 0;) {
    if (checkpoints_[index].crash_dump || (eligible && !eligible(index))) continue;
    if (result(index).usable()) return index;
  }
  return std::nullopt;
}

}  // namespace nanwatch
