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

// The index of the best GPU for a scan: one without an objection, then the emptiest.
[[nodiscard]] std::size_t roomiest(const std::vector<GpuState>& gpus);

}  // namespace nanwatch
