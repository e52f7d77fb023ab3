#pragma once

#include "checkpoint/count/engine.h"
#include "checkpoint/distributed/distributed_scan.h"
#include "checkpoint/scan_result.h"

namespace nanwatch {

// Counts the tensors of one checkpoint, alone or as the leader of a distributed scan. Damage to its
// files goes into the result; only a GpuError is thrown. Leaves `jump` to the ScanCache.
[[nodiscard]] ScanResult scan_checkpoint(const Checkpoint& checkpoint, ScanEngine& engine,
                                         DistributedScan* distributed,
                                         const ScanEngine::Progress& progress = {});

}  // namespace nanwatch
