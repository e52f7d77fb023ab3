#include "checkpoint/count/gpu_choice.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "checkpoint/count/cuda_counter.h"

namespace nanwatch {
namespace {

// NVML comes with the driver, so it is loaded by name: the binary has to start without one.
class Nvml {
 public:
  Nvml() : library_(dlopen("libnvidia-ml.so.1", RTLD_NOW)), started_(call("nvmlInit_v2")) {}
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml() {
    if (started_) call("nvmlShutdown");
  }

  [[nodiscard]] GpuState state_of(const std::string& bus_id) const {
    GpuState gpu{.name = bus_id};
    void* device = nullptr;
    if (!started_ || !call("nvmlDeviceGetHandleByPciBusId_v2", bus_id.c_str(), &device)) return gpu;
    std::array<char, 96> name{};
    if (call("nvmlDeviceGetName", device, name.data(), unsigned{name.size()})) {
      gpu.name = name.data();
    }
    int compute_mode = 0;  // 0 lets processes share the GPU.
    gpu.exclusive = call("nvmlDeviceGetComputeMode", device, &compute_mode) && compute_mode != 0;
    // The figures are the whole card's, which say nothing about the slice of it that we are given.
    unsigned sliced = 0;
    unsigned pending = 0;
    if (call("nvmlDeviceGetMigMode", device, &sliced, &pending) && sliced != 0) return gpu;
    struct {
      unsigned long long total, free, used;
    } memory{};
    if (call("nvmlDeviceGetMemoryInfo", device, &memory)) {
      gpu.free_bytes = memory.free;
      gpu.total_bytes = memory.total;
    }
    return gpu;
  }

 private:
  template <typename... Args>
  bool call(const char* name, Args... args) const {
    void* function = library_ == nullptr ? nullptr : dlsym(library_, name);
    return function != nullptr && reinterpret_cast<int (*)(Args...)>(function)(args...) == 0;
  }

  void* library_;
  bool started_;
};

}  // namespace

std::vector<GpuState> inspect_gpus() {
  const std::vector<std::string> bus_ids = cuda_bus_ids();
  if (bus_ids.empty()) throw GpuError("no GPU is visible");
  const Nvml nvml;
  std::vector<GpuState> gpus;
  gpus.reserve(bus_ids.size());
  for (const std::string& bus_id : bus_ids) gpus.push_back(nvml.state_of(bus_id));
  return gpus;
}

std::optional<std::string> objection_to(const GpuState& gpu, std::size_t other_scans) {
  if (gpu.exclusive) return fmt::format("{} admits one process at a time", gpu.name);
  if (!gpu.free_bytes) return fmt::format("the free memory of {} is unknown", gpu.name);
  // A scan takes under 1 GiB with its context. The rest is for the job's next long batch.
  const std::uint64_t wanted = (std::uint64_t{2 + other_scans} << 30) + gpu.total_bytes / 10;
  if (*gpu.free_bytes >= wanted) return std::nullopt;
  return fmt::format("{} has {} MiB free, and a scan beside a job wants {} MiB", gpu.name,
                     *gpu.free_bytes >> 20, wanted >> 20);
}

GpuChoice gpu_for(const std::vector<GpuState>& gpus, std::optional<std::size_t> local_task) {
  std::vector<std::size_t> fit;
  for (const bool any_will_do : {false, true}) {
    for (std::size_t index = 0; index < gpus.size(); ++index) {
      if (any_will_do || !objection_to(gpus[index])) fit.push_back(index);
    }
    if (!fit.empty()) break;
  }
  if (local_task) return {fit[*local_task % fit.size()], *local_task / fit.size()};
  return {std::ranges::max(fit, {}, [&](std::size_t index) { return gpus[index].free_bytes; })};
}

}  // namespace nanwatch
