#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace nanwatch {

// What the driver tells about a GPU without a context, which alone takes some 500 MiB of it.
struct GpuState {
  std::string name;
  std::optional<std::uint64_t> free_bytes;  // Empty when the driver will not say.
  std::uint64_t total_bytes = 0;
  bool exclusive = false;  // One process at a time: a scan would lock the job out.
};

// The GPUs that this process may use, by CUDA device number. Throws GpuError when there is none.
[[nodiscard]] std::vector<GpuState> inspect_gpus();

// Why a scan could harm a job on this GPU; empty when it has room to spare. `other_scans` may be
// starting on it at the same moment.
[[nodiscard]] std::optional<std::string> objection_to(const GpuState& gpu,
                                                      std::size_t other_scans = 0);

struct GpuChoice {
  std::size_t index = 0;
  std::size_t other_scans = 0;  // Earlier tasks that take the same one.
};

// A scan on its own takes the emptiest GPU. Tasks that start together would all see the same one as
// that, so they take turns by their number on the node. Either way, those with an objection are
// chosen only when all have one.
[[nodiscard]] GpuChoice gpu_for(const std::vector<GpuState>& gpus,
                                std::optional<std::size_t> local_task);

}  // namespace nanwatch
