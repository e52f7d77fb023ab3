#include "checkpoint/count/cuda_counter.h"

#ifndef NANWATCH_HAS_CUDA
namespace nanwatch {

constexpr const char* kNotBuilt = "this nanwatch was built without CUDA";

std::vector<std::string> cuda_bus_ids() { throw GpuError(kNotBuilt); }

std::unique_ptr<Counter> make_cuda_counter(int /*device*/) { throw GpuError(kNotBuilt); }

}  // namespace nanwatch
#endif
