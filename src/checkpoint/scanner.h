#pragma once

#include "checkpoint/engine.h"
#include "checkpoint/scan_result.h"
#include "checkpoint/team.h"

namespace nanwatch {

// Counts the tensors of one checkpoint, alone or as the leader of a team. Damage to its files goes
// into the result; only a GpuError is thrown. Leaves `jump` to the Survey.
[[nodiscard]] ScanResult scan_checkpoint(const Checkpoint& checkpoint, ScanEngine& engine,
                                         Team* team, const ScanEngine::Progress& progress = {});

}  // namespace nanwatch
