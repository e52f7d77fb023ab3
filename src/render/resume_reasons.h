#pragma once

#include "model/verdict.h"

namespace nanwatch {

// Says on stderr what `resume-from` passed over, and why.
void log_resume_reasons(const Verdict& verdict, const ResumeAdvice& advice);

}  // namespace nanwatch
