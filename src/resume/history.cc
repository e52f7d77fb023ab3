#include "resume/history.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <ranges>
#include <span>

#include "util/error.h"
#include "util/saved.h"

namespace nanwatch {
namespace {

// The lowest level that the loss held.
std::optional<float> best_loss(const Attempt& attempt) {
  std::optional<float> best;
  for (const float loss : attempt.loss_outline) {
    if (std::isfinite(loss)) best = std::min(loss, best.value_or(loss));
  }
  return best;
}

// A loss that has exploded or fallen to 0 is bad only beside the level before it. An attempt that
// resumes from such weights has no earlier level, so its records look good.
bool carries_on(const Attempt& later, const Attempt& earlier) {
  if (earlier.status != Status::kDiverged || !earlier.onset || !earlier.safe_until ||
      is_at_or_before(later.first, *earlier.safe_until)) {
    return false;
  }
  const std::optional<float> before = best_loss(earlier);
  const std::optional<float> now = best_loss(later);
  if (!before || !now) return false;
  if (earlier.onset->evidence == Evidence::kZeroLoss) return *now == 0;
  const bool had_precursor =
      earlier.last_finite && is_before(*earlier.safe_until, earlier.last_finite->position);
  return (had_precursor || earlier.onset->evidence == Evidence::kExplosion) &&
         *now > *before + std::abs(*before);
}

RunHistory::Attempt summary_of(const Attempt& attempt, std::span<const Attempt> earlier) {
  RunHistory::Attempt summary{.diverged = attempt.status == Status::kDiverged,
                              .furthest = attempt.furthest,
                              .saves = attempt.saves,
                              .first = attempt.first,
                              .finished = attempt.ending == Ending::kFinished,
                              .steps_restart = attempt.epoch_length.has_value()};
  if (std::ranges::any_of(earlier, [&](const Attempt& one) { return carries_on(attempt, one); })) {
    summary.diverged = summary.inherited_trouble = true;
    summary.onset = attempt.first;
    return summary;
  }
  if (summary.diverged) {
    summary.safe = attempt.safe_until;
    summary.safe_global_step = attempt.safe_global_step;
    if (attempt.onset) summary.onset = attempt.onset->position;
  } else {
    summary.safe = summary.furthest;
  }
  if (summary.safe && !summary.safe->known()) summary.safe.reset();
  return summary;
}

void add_new(std::vector<std::string>& list, const std::string& item) {
  if (std::ranges::count(list, item) == 0) list.push_back(item);
}

// A trainer writes paths from where it was started, which is seldom far above its log. The current
// folder comes last: it may hold another run with the same names.
std::vector<std::string> bases_of(const Verdict& verdict) {
  constexpr int kLevels = 4;
  std::vector<std::string> bases;
  const auto add_folders_above = [&](const Citation& cited) {
    std::filesystem::path folder = std::filesystem::path(cited.file).parent_path();
    for (int level = 0; level < kLevels; ++level) {
      add_new(bases, folder);
      folder = (folder / "../").lexically_normal().parent_path();
    }
  };
  // The latest attempt may have logged nothing yet.
  for (const Attempt& attempt : std::views::reverse(verdict.attempts)) {
    if (!attempt.working_directory.empty()) add_new(bases, attempt.working_directory);
    if (attempt.onset) add_folders_above(*attempt.onset);
    if (attempt.last_finite) add_folders_above(*attempt.last_finite);
  }
  add_new(bases, "");
  return bases;
}

}  // namespace

RunHistory history_of(const Verdict& verdict, std::vector<std::string> paths) {
  RunHistory history{.run = verdict.run,
                     .step_word = verdict.step_word,
                     .paths = std::move(paths),
                     .bases = bases_of(verdict)};
  for (const Attempt& attempt : verdict.attempts) {
    if (attempt.status == Status::kUnknown) continue;
    history.attempts.push_back(summary_of(attempt, {verdict.attempts.data(), &attempt}));
    for (const std::string& folder : attempt.checkpoint_folders) add_new(history.folders, folder);
  }
  return history;
}

std::string encode(const RunHistory& history) { return saved::encode(history); }

RunHistory decode_history(const std::string& bytes) try {
  return saved::decode<RunHistory>(bytes);
} catch (const Error&) {
  throw Error("the daemon's request did not arrive on standard input; a launcher must pass it on");
}

}  // namespace nanwatch
