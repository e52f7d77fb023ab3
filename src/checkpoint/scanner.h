#pragma once

#include "checkpoint/count/engine.h"
#include "checkpoint/scan_result.h"
#include "checkpoint/distributed/distributed_scan.h"

namespace nanwatch {

// Counts the tensors of one checkpoint, alone or as the leader of a team. Damage to its files goes
// into the result; only a GpuError is thrown. Leaves `jump` to the Survey.
[[nodiscard]] ScanResult scan_checkpoint(const Checkpoint& checkpoint, ScanEngine& engine,
                                         Team* team, const ScanEngine::Progress& progress = {});

}  // namespace nanwatch
