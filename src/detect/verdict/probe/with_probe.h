#pragma once

#include <span>

#include "detect/verdict/judge.h"
#include "detect/verdict/probe/probed_launch.h"

namespace nanwatch {

// Joins the judgement of the trainer's own logs with that of the probe's. The first leads, since
// checkpoints and people go by its numbers, and gains each attempt's origin and stacks. The probe's
// leads only where the trainer has logged nothing. `logs` are all of the run's.
[[nodiscard]] Judgement with_probe(Judgement logged, Judgement probed,
                                   std::span<const LogView> logs, const Source& probe);

}  // namespace nanwatch
