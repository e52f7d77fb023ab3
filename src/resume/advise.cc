#include "resume/advise.h"

#include <algorithm>
#include <span>

#include "resume/held.h"
#include "resume/placement.h"

namespace nanwatch {
namespace {

using When = SaveTiming::When;

bool harmed(const ScanResult& result) {
  return result.damaged() || (result.jump && result.jump->widespread());
}

std::vector<std::size_t> saved(When when, const ScanCache& scans,
                               const std::vector<SaveTiming>& timings) {
  std::vector<std::size_t> indices;
  for (std::size_t i = 0; i < timings.size(); ++i) {
    if (timings[i].when == when && !scans.checkpoints()[i].crash_dump) indices.push_back(i);
  }
  return indices;
}

// Damage stays once it is in the weights, so the window can be bisected.
void narrow(ScanCache& scans, const std::vector<SaveTiming>& timings, ResumeAdvice& advice) {
  std::vector<std::size_t> open = saved(When::kInWindow, scans, timings);
  while (!open.empty()) {
    const auto middle = open.begin() + (std::ssize(open) - 1) / 2;
    const ScanResult& result = scans.result(*middle);
    const ResumeAdvice::WindowCheckpoint checkpoint{result.checkpoint.path,
                                                    timings[*middle].position};
    if (harmed(result)) {
      advice.first_damaged = checkpoint;
      open.erase(middle, open.end());
    } else if (result.usable()) {
      advice.last_sound = checkpoint;
      open.erase(open.begin(), middle + 1);
    } else {
      open.erase(middle);
    }
  }
  // The next save shows whether the trouble reached the weights at all.
  const std::vector<std::size_t> late = saved(When::kLate, scans, timings);
  if (!advice.first_damaged && !late.empty()) scans.result(late.front());
}

// The parts share the places, so that a ruined model does not hide a ruined optimizer.
void list_worst(const ScanResult& result, ResumeAdvice::ScannedCheckpoint& scanned) {
  constexpr std::size_t kListed = 5;
  std::vector<PartDamage> parts = damage_by_part(result);
  std::erase_if(parts, [](const PartDamage& part) { return part.damaged.empty(); });
  std::size_t parts_left = parts.size();
  for (const PartDamage& part : parts) {
    scanned.damaged_tensors += std::ssize(part.damaged);
    const std::size_t room = kListed - --parts_left - scanned.worst_tensors.size();
    for (const TensorResult* tensor :
         std::span(part.damaged).first(std::min(room, part.damaged.size()))) {
      scanned.worst_tensors.push_back({tensor->name, static_cast<std::int64_t>(tensor->counts.nan),
                                       static_cast<std::int64_t>(tensor->counts.inf),
                                       static_cast<std::int64_t>(element_count(tensor->shape))});
    }
  }
}

void list_scanned(const ScanCache& scans, const std::vector<SaveTiming>& timings,
                  ResumeAdvice& advice) {
  for (std::size_t i = 0; i < timings.size(); ++i) {
    const std::optional<ScanResult>& result = scans.scanned(i);
    if (!result) continue;
    advice.checkpoints.push_back(scanned_checkpoint(*result, timings[i].objection));
    ++advice.scanned;
    if (!advice.checkpoints.back().objection.empty()) ++advice.unusable;
  }
}

}  // namespace

std::int64_t written_ms_of(const Checkpoint& checkpoint) {
  namespace chrono = std::chrono;
  // Rounded first: the time of a file that has just vanished is too early to convert.
  const auto written = chrono::floor<chrono::milliseconds>(checkpoint.written);
  return chrono::floor<chrono::milliseconds>(chrono::file_clock::to_sys(written))
      .time_since_epoch()
      .count();
}

ResumeAdvice::ScannedCheckpoint scanned_checkpoint(const ScanResult& result,
                                                   const std::string& lateness) {
  const Checkpoint& checkpoint = result.checkpoint;
  ResumeAdvice::ScannedCheckpoint scanned{.path = checkpoint.path,
                                          .status = std::string(name_of(result.status())),
                                          .objection = result.objection(),
                                          .epoch = checkpoint.mark.epoch,
                                          .step = checkpoint.mark.step,
                                          .written_ms = written_ms_of(checkpoint)};
  const std::string& doubt = lateness.empty() ? result.passed_over : lateness;
  if (scanned.objection.empty() && !doubt.empty()) scanned.objection = "finite, but " + doubt;
  list_worst(result, scanned);
  return scanned;
}

ResumeAdvice advise(ScanCache& scans, const RunHistory& history, ScanGoal goal) {
  const std::vector<SaveTiming> timings = place_checkpoints(scans.checkpoints(), history);
  ResumeAdvice advice{.state = ResumeAdvice::State::kDone,
                      .found = static_cast<int>(timings.size())};
  const std::optional<std::size_t> newest =
      scans.newest_usable([&](std::size_t i) { return timings[i].objection.empty(); });
  if (newest) advice.resume_from = scans.checkpoints()[*newest].path;
  if (history.kept && advice.resume_from == history.kept->path) {
    advice.kept_from = history.kept->original;
  }
  if (const std::string original = original_of(advice.resume_from.value_or("")); !original.empty())
    advice.kept_from = original;
  if (newest && timings[*newest].when == When::kUnvouched) {
    advice.problem = "the logs have no good record, so only its content speaks for this checkpoint";
  }
  if (goal == ScanGoal::kNarrowOnset) {
    narrow(scans, timings, advice);
    // With nothing to offer, the user will want to know about the ones that cannot be placed.
    const std::vector<std::size_t> unplaced = saved(When::kUnknown, scans, timings);
    if (!newest && !unplaced.empty()) scans.result(unplaced.back());
  }
  list_scanned(scans, timings, advice);
  return advice;
}

}  // namespace nanwatch
