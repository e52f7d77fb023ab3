#include "job/stop_plan.h"

#include <fmt/core.h>

#include "util/text.h"

namespace nanwatch {

std::string reason_not_to_requeue(const Verdict& verdict, int restarts, int max_requeues) {
  if (verdict.latest().repeat && verdict.latest().repeat->same_step) {
    return fmt::format("attempt {} died at the same {}", verdict.latest().repeat->attempt,
                       verdict.step_word);
  }
  if (restarts >= max_requeues) {
    return fmt::format("it has had {} and --max-requeues is {}", counted(restarts, "restart"),
                       max_requeues);
  }
  if (verdict.resume.state == ResumeAdvice::State::kScanning) {
    return "the checkpoint scan did not finish within --stop-wait";
  }
  if (verdict.resume.state == ResumeAdvice::State::kNotScanned) return "no checkpoint was scanned";
  return verdict.resume.resume_from ? "" : "there is no usable checkpoint to resume from";
}

}  // namespace nanwatch
