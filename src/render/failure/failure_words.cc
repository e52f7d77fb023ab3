#include "render/failure/failure_words.h"

#include <fmt/core.h>

#include <utility>

#include "util/text.h"

namespace nanwatch {
namespace {

constexpr std::size_t kMostErrorBytesShown = 240;

std::string place_in_log(const Failure& failure) {
  return fmt::format("{}:{}", failure.file, failure.line);
}

std::string again_text(const Recurrence& again, std::string_view step_word) {
  const std::string other = again.run.empty() ? fmt::format("attempt {}", again.attempt)
                                              : fmt::format("the run {}", again.run);
  if (!again.same_error)
    return fmt::format("{} also failed on {}: suspect that machine", other, again.host);
  return fmt::format("{} had the same error after the same {}: suspect the data or the code{}",
                     other, step_word,
                     again.host.empty() ? "" : ", though it was also the same host");
}

}  // namespace

bool leads_with_failure(const Attempt& attempt) {
  return attempt.failure && attempt.status != Status::kDiverged &&
         attempt.ending != Ending::kRunning;
}

std::string failure_headline(const Attempt& attempt) {
  const Failure& failure = *attempt.failure;
  const std::string_view numbers =
      failure.in_later_launch              ? ", in a later launch that logged no training record"
      : attempt.status == Status::kUnknown ? "; no training record was read"
      : attempt.status == Status::kHealthy ? "; the loss was finite to the end"
                                           : "";
  return failure_text(failure) + std::string(numbers);
}

std::string error_with_frames(const Failure& failure) {
  std::string text;
  for (const std::string& frame : failure.traceback) text += "  " + frame + '\n';
  return text + failure.error;
}

void add_failure_facts(const Verdict& verdict, std::vector<Fact>& facts) {
  const Attempt& attempt = verdict.latest();
  const Failure& failure = *attempt.failure;
  if (!leads_with_failure(attempt)) facts.push_back({"failure", failure_text(failure)});
  facts.push_back({is_cancellation(failure.kind) ? "ended by" : "first error",
                   shortened(failure.error, kMostErrorBytesShown), place_in_log(failure)});
  std::string label = "raised in";
  for (const std::string& frame : failure.traceback) {
    if (attempt.stacks.empty()) facts.push_back({std::exchange(label, ""), frame});
  }
  if (!failure.cascade.summary.empty()) facts.push_back({"then", failure.cascade.summary});
  if (failure.exit_status) facts.push_back({"exit status", std::to_string(*failure.exit_status)});
  if (!failure.confirmed && failure.traceback.empty())
    facts.push_back({"confirmed", "no: nothing after this line says that the job ended"});
  if (failure.again) facts.push_back({"again", again_text(*failure.again, verdict.step_word)});
}

void add_earlier_failure(const Verdict& verdict, const Attempt& earlier, std::vector<Fact>& facts) {
  constexpr int kAttemptsShown = 5;
  const auto& failure = earlier.failure;
  if (!failure || is_cancellation(failure->kind) ||
      earlier.number + kAttemptsShown < verdict.latest().number)
    return;
  facts.push_back({fmt::format("attempt {}", earlier.number),
                   failure_summary(*failure, verdict.step_word), place_in_log(*failure)});
}

}  // namespace nanwatch
