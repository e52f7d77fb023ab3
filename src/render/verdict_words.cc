#include "render/verdict_words.h"

#include <fmt/ranges.h>

#include <cmath>

#include "render/failure/failure_words.h"
#include "render/origin/origin_answer.h"
#include "render/resume_words.h"
#include "util/text.h"

namespace nanwatch {
namespace {

constexpr std::size_t kMostPrecursors = 6;

std::string source_of(const Citation& citation) {
  return citation.line == 0 ? citation.file : fmt::format("{}:{}", citation.file, citation.line);
}

std::string_view onset_label(const Onset& onset) {
  switch (onset.evidence) {
    case Evidence::kValue:
      return onset.value && std::isinf(*onset.value) ? "first Inf" : "first NaN";
    case Evidence::kMissingLoss:
      return "loss gone";
    case Evidence::kZeroLoss:
      return "loss is 0";
    case Evidence::kLossScale:
      return "scale fell";
    case Evidence::kExplosion:
      return "explosion";
    case Evidence::kFrozenLoss:
      return "loss froze";
    case Evidence::kSkippedUpdates:
      return "skips began";
    case Evidence::kWeights:
      return "NaN weights";
    case Evidence::kMessage:
      break;
  }
  return "first sign";
}

std::string window_text(const Verdict& verdict) {
  const Onset& onset = *verdict.latest().onset;
  if (!verdict.latest().last_finite || !verdict.latest().last_finite->position.known()) {
    if (onset.evidence == Evidence::kWeights) return "before that checkpoint; no log shows when";
    return onset.position.known() ? "at or before the first record" : "";
  }
  const Position& good = verdict.latest().last_finite->position;
  const auto brief = [&](const Position& position) {
    const bool step_is_enough = position.step && good.epoch == onset.position.epoch;
    return step_is_enough ? std::to_string(*position.step)
                          : position_text(position, verdict.step_word);
  };
  if (!onset.position.known()) {
    return verdict.latest().status == Status::kDiverged ? "after " + brief(good) : "";
  }
  std::string text = fmt::format("after {}, at or before {}", brief(good), brief(onset.position));
  if (good.epoch == onset.position.epoch && steps_between(good, onset.position) == 1) {
    text = fmt::format("exactly {}; the {} before it was finite", brief(onset.position),
                       verdict.step_word);
  }
  if (onset.estimated_step) {
    text +=
        fmt::format("; near {}, an estimate from {}", *onset.estimated_step, onset.estimated_from);
  }
  if (onset.step_from_progress_bar) text += "; steps are from the progress bar";
  return text;
}

std::string since_text(const Attempt& attempt) {
  std::string text = duration_text(*attempt.since_onset);
  const double hours =
      std::chrono::duration<double, std::ratio<3600>>(*attempt.since_onset).count();
  if (attempt.world_size && hours * *attempt.world_size >= 1) {
    text += fmt::format(", {:.0f} GPU-hours at one GPU a rank", hours * *attempt.world_size);
  }
  return text;
}

std::string repeat_text(const Verdict& verdict) {
  const Repeat& repeat = *verdict.latest().repeat;
  if (!repeat.same_step) {
    return fmt::format("attempt {} also went bad on {} first: suspect that machine", repeat.attempt,
                       verdict.latest().onset->host);
  }
  return fmt::format("attempt {} died at the same {}: suspect the data or the optimisation{}",
                     repeat.attempt, verdict.step_word,
                     repeat.same_host ? ", though it was also the same host" : "");
}

Fact finding_fact(std::string label, const Finding& finding) {
  return {std::move(label), finding.summary, finding.where ? source_of(*finding.where) : ""};
}

void add_onset_facts(const Verdict& verdict, std::vector<Fact>& facts) {
  const auto add = [&](std::string label, std::string text) {
    if (!text.empty()) facts.push_back({std::move(label), std::move(text)});
  };
  if (!verdict.latest().origin) {
    add("onset", window_text(verdict));
    add("ranks", spread_text(verdict.latest(), verdict.step_word));
  }
  if (verdict.latest().status != Status::kDiverged) return;
  if (!verdict.latest().confirmed)
    add("confirmed", "not yet: too little has followed to rule out recovery");
  if (verdict.latest().since_onset && *verdict.latest().since_onset >= std::chrono::seconds(1)) {
    add("since then", since_text(verdict.latest()));
  }
  if (verdict.latest().repeat) add("again", repeat_text(verdict));
}

void add_finding_facts(const Verdict& verdict, std::vector<Fact>& facts) {
  std::size_t precursors = 0;
  for (const Finding& finding : verdict.latest().findings) {
    const bool is_onset = verdict.latest().onset && finding.where && finding.tensor.empty() &&
                          source_of(*finding.where) == source_of(*verdict.latest().onset);
    const auto& failure = verdict.latest().failure;
    if (finding.rule == "ending" || finding.rule == "stall") {
      const bool is_failure = failure && finding.where && finding.where->file == failure->file &&
                              finding.where->line == failure->line;
      if (is_failure) continue;
      facts.push_back(finding_fact("ending", finding));
    } else if (finding.precursor) {
      if (++precursors <= kMostPrecursors) facts.push_back(finding_fact("before it", finding));
    } else if (finding.rule != "spread" && !is_onset) {
      const bool warning = finding.severity == Severity::kWarning;
      facts.push_back(finding_fact(warning ? "warning" : "also", finding));
    }
  }
}

}  // namespace

std::string_view headline_word(const Attempt& attempt) {
  if (attempt.status == Status::kDiverged) return "DIVERGED";
  const auto& failure = attempt.failure;
  if (failure && failure->kind != FailureKind::kHang && !is_cancellation(failure->kind))
    return "CRASHED";
  if (attempt.ending == Ending::kStalled) return "STALLED";
  if (attempt.ending == Ending::kCancelled) return "CANCELLED";
  if (attempt.status == Status::kRecovered) return "RECOVERED";
  return attempt.status == Status::kHealthy ? "HEALTHY" : "WAITING";
}

std::string run_description(const Verdict& verdict) {
  if (verdict.latest().status == Status::kUnknown)
    return verdict.latest().failure ? "no training record" : "no training line recognised yet";
  std::vector<std::string> parts;
  if (!verdict.format.empty()) parts.push_back(verdict.format);
  if (verdict.latest().world_size) parts.push_back(counted(*verdict.latest().world_size, "rank"));
  parts.push_back(counted(verdict.latest().records, "record"));
  if (verdict.latest().number > 1)
    parts.push_back(fmt::format("attempt {0} of {0}", verdict.latest().number));
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::vector<Fact> facts_of(const Verdict& verdict) {
  std::vector<Fact> facts;
  if (leads_with_failure(verdict.latest())) add_failure_facts(verdict, facts);
  if (const auto& onset = verdict.latest().onset) {
    const std::string place =
        onset->position.known() ? position_text(onset->position, verdict.step_word) + "    " : "";
    facts.push_back(
        {std::string(onset_label(*onset)), place + onset_detail(*onset), source_of(*onset)});
  }
  if (const auto& good = verdict.latest().last_finite) {
    std::string text = position_text(good->position, verdict.step_word);
    if (good->value) text += fmt::format("    {}={}", good->metric, number_text(*good->value));
    facts.push_back({"last finite", text, source_of(*good)});
  }
  add_origin_facts(verdict, facts);
  if (verdict.latest().onset) add_onset_facts(verdict, facts);
  if (verdict.latest().failure && !leads_with_failure(verdict.latest()))
    add_failure_facts(verdict, facts);
  if (verdict.latest().status == Status::kHealthy && !verdict.latest().failure &&
      verdict.resume.state == ResumeAdvice::State::kNotScanned) {
    facts.push_back({"rests on", "the logged values up to there; no checkpoint was scanned"});
  }
  add_resume_facts(verdict, facts);
  add_finding_facts(verdict, facts);
  if (verdict.latest().status != Status::kUnknown && verdict.latest().ending == Ending::kUnknown &&
      !verdict.latest().onset) {
    facts.push_back({"ending", "none in the log: still running, or killed without a word"});
  }
  for (const Attempt& earlier : verdict.earlier()) {
    if (earlier.status != Status::kDiverged) {
      add_earlier_failure(verdict, earlier, facts);
      continue;
    }
    facts.push_back({fmt::format("attempt {}", earlier.number),
                     one_line_summary(earlier, verdict.step_word), source_of(*earlier.onset)});
  }
  return facts;
}

}  // namespace nanwatch
