#include "render/resume_reasons.h"

#include "render/verdict_words.h"
#include "util/log.h"

namespace nanwatch {

void log_resume_reasons(const Verdict& verdict, const ResumeAdvice& advice) {
  if (verdict.latest().status == Status::kDiverged) {
    log::info("the run {}", one_line_summary(verdict.latest(), verdict.step_word));
    if (verdict.latest().safe_until) {
      log::info("considering only what was saved by {}, the last sound record",
                position_text(*verdict.latest().safe_until, verdict.step_word));
    }
  }
  for (const ResumeAdvice::ScannedCheckpoint& checkpoint : advice.checkpoints) {
    if (checkpoint.objection.empty()) continue;
    log::info("passed over {}: {}", checkpoint.path, checkpoint.objection);
  }
  if (!advice.problem.empty()) log::warning("{}", advice.problem);
  if (!advice.resume_from) {
    log::error("{}",
               advice.found == 0 ? "no checkpoint found" : "no checkpoint is known to be safe");
  }
}

}  // namespace nanwatch
