#include "model/resume_words.h"

#include <fmt/ranges.h>

namespace nanwatch {
namespace {

constexpr int kMostPassedOver = 3;

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string narrowed_text(const Verdict& verdict) {
  const auto named = [&](const ResumeAdvice::Witness& witness, std::string_view at) {
    if (!witness.position.known()) return fmt::format("in {}", file_name(witness.path));
    return fmt::format("{} {} ({})", at, position_text(witness.position, verdict.step_word),
                       file_name(witness.path));
  };
  std::vector<std::string> parts;
  if (const auto& sound = verdict.resume.last_sound) {
    parts.push_back("still sound " + named(*sound, "at"));
  }
  if (const auto& damaged = verdict.resume.first_damaged) {
    parts.push_back("already damaged " + named(*damaged, "by"));
  }
  return parts.empty() ? "" : fmt::format("the saved state was {}", fmt::join(parts, ", and "));
}

std::string resume_text(const ResumeAdvice& advice) {
  if (advice.resume_from && advice.kept_from) {
    return fmt::format("{}    (a copy of {})", *advice.resume_from, *advice.kept_from);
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
  int listed = 0;
  for (const ResumeAdvice::Scanned& checkpoint : advice.checkpoints) {
    if (checkpoint.objection.empty() || listed++ >= kMostPassedOver) continue;
    facts.push_back(
        {"not from", fmt::format("{}    {}", file_name(checkpoint.path), checkpoint.objection)});
  }
  if (!advice.problem.empty()) facts.push_back({"scan", advice.problem});
}

}  // namespace nanwatch
