#include "checkpoint/scan_cache.h"

#include <algorithm>
#include <set>

#include "checkpoint/weight_jump.h"

namespace nanwatch {
namespace {

// Without the file and the keys that lead to them.
std::set<std::string> weight_names(const ScanResult& result) {
  std::set<std::string> names;
  for (const TensorResult& tensor : result.tensors) {
    if (tensor.part != StatePart::kModel && tensor.part != StatePart::kAveraged) continue;
    const std::string name = tensor.name.substr(tensor.name.find_last_of(":/") + 1);
    names.insert(name.starts_with("module.") ? name.substr(7) : name);
  }
  return names;
}

}  // namespace

const ScanResult& ScanCache::result(std::size_t index) {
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

std::optional<std::size_t> ScanCache::newest_usable(
    const std::function<bool(std::size_t)>& eligible) {
  for (std::size_t index = checkpoints_.size(); index-- > 0;) {
    if (checkpoints_[index].crash_dump || (eligible && !eligible(index))) continue;
    if (!result(index).usable()) continue;
    std::string doubt = damaged_sibling(index);
    if (doubt.empty()) doubt = foreign_weights(index);
    if (doubt.empty()) return index;
    results_[index]->passed_over = std::move(doubt);
  }
  return std::nullopt;
}

// Such as the generator beside a discriminator.
std::string ScanCache::damaged_sibling(std::size_t index) {
  const Checkpoint& own = checkpoints_[index];
  for (std::size_t at = 0; own.mark.known() && at < checkpoints_.size(); ++at) {
    const Checkpoint& other = checkpoints_[at];
    const bool sibling = at != index && !other.crash_dump && other.mark == own.mark &&
                         other.folder() == own.folder();
    if (sibling && result(at).damaged()) return other.path + ", saved with it, is damaged";
  }
  return "";
}

// Samples, statistics and pretrained parts are saved in the same formats as checkpoints.
std::string ScanCache::foreign_weights(std::size_t index) {
  if (checkpoints_[index].mark_is_sure) return "";
  for (std::size_t at = checkpoints_.size(); at-- > 0;) {
    if (!checkpoints_[at].mark_is_sure || checkpoints_[at].crash_dump) continue;
    const std::set<std::string> expected = weight_names(result(at));
    if (expected.empty()) continue;
    const bool shares =
        std::ranges::any_of(weight_names(result(index)),
                            [&](const std::string& name) { return expected.contains(name); });
    return shares ? "" : "it shares no weight with " + checkpoints_[at].path;
  }
  return "";
}

}  // namespace nanwatch
