#include "render/resume_words.h"

#include <fmt/ranges.h>

#include "resume/held.h"
#include "resume/history.h"

namespace nanwatch {
namespace {

constexpr int kMostPassedOver = 3;

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// "after 50, at or before 80", or empty when the first damaged checkpoint has no known place.
std::string narrowed_window_text(const Verdict& verdict) {
  const ResumeAdvice& advice = verdict.resume;
  if (!advice.first_damaged || !advice.first_damaged->position.known()) return "";
  const Position& to = advice.first_damaged->position;
  Position from =
      verdict.latest().last_finite ? verdict.latest().last_finite->position : Position{};
  if (advice.last_sound && (!from.known() || is_before(from, advice.last_sound->position))) {
    from = advice.last_sound->position;
  }
  if (!is_before(from, to)) return "at or before " + position_text(to, verdict.step_word);
  if (from.step && to.step && from.epoch == to.epoch) {
    return fmt::format("after {}, at or before {}", *from.step, *to.step);
  }
  return fmt::format("after {}, at or before {}", position_text(from, verdict.step_word),
                     position_text(to, verdict.step_word));
}

std::string narrowed_text(const Verdict& verdict) {
  if (verdict.latest().onset && verdict.latest().last_finite &&
      verdict.latest().last_finite->position.epoch == verdict.latest().onset->position.epoch &&
      steps_between(verdict.latest().last_finite->position, verdict.latest().onset->position) ==
          1) {
    return "";  // The log has already named the step.
  }
  std::vector<std::string> parts;
  if (const auto& sound = verdict.resume.last_sound) {
    parts.push_back(fmt::format("{} is still sound", file_name(sound->path)));
  }
  if (const auto& damaged = verdict.resume.first_damaged) {
    parts.push_back(fmt::format("{} is already damaged", file_name(damaged->path)));
  }
  if (parts.empty()) return "";
  const std::string window = narrowed_window_text(verdict);
  if (!window.empty()) return fmt::format("{}: {}", window, fmt::join(parts, ", and "));
  return fmt::format("of the saves before the onset, {}", fmt::join(parts, ", and "));
}

// For logs that were copied from the cluster without their checkpoints.
std::string last_save_in_time(const Verdict& verdict) {
  const std::vector<RunHistory::Attempt> attempts = history_of(verdict, {}).attempts;
  if (attempts.empty() || !attempts.back().safe) return "";
  std::string path;
  for (const SaveLine& save : attempts.back().saves) {
    if (is_at_or_before(save.before, *attempts.back().safe)) path = save.path;
  }
  return path;
}

std::string resume_text(const ResumeAdvice& advice) {
  if (advice.resume_from && advice.kept_from) {
    const bool held = !original_of(*advice.resume_from).empty();
    return fmt::format("{}    ({} {})", *advice.resume_from, held ? "saved as" : "a copy of",
                       *advice.kept_from);
  }
  if (advice.resume_from) return *advice.resume_from;
  if (advice.found > 0) return "no checkpoint is known to be safe";
  return advice.problem.empty() ? "no checkpoint found; add their folder to the paths" : "unknown";
}

}  // namespace

void add_resume_facts(const Verdict& verdict, std::vector<Fact>& facts) {
  const ResumeAdvice& advice = verdict.resume;
  if (advice.state == ResumeAdvice::State::kScanning) {
    facts.push_back({"resume from", "the checkpoints are being scanned"});
  }
  if (advice.state != ResumeAdvice::State::kDone) return;
  if (std::string text = narrowed_text(verdict); !text.empty()) {
    facts.push_back({"narrowed", std::move(text)});
  }
  facts.push_back({"resume from", resume_text(advice)});
  if (const std::string path = advice.found == 0 ? last_save_in_time(verdict) : ""; !path.empty()) {
    facts.push_back({"by the log", path + " was the last one saved in time; scan it before use"});
  }
  int listed = 0;
  for (const ResumeAdvice::ScannedCheckpoint& checkpoint : advice.checkpoints) {
    if (checkpoint.objection.empty() || listed++ >= kMostPassedOver) continue;
    facts.push_back(
        {"not from", fmt::format("{}    {}", file_name(checkpoint.path), checkpoint.objection)});
  }
  if (!advice.problem.empty()) facts.push_back({"scan", advice.problem});
}

}  // namespace nanwatch
