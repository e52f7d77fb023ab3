#pragma once

// C++17, for nvcc. A build without nvcc gets these functions from cuda_absent.cc.

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "checkpoint/count/counter.h"

namespace nanwatch {

// A fault of the GPU or its driver, which says nothing about the checkpoint.
class GpuError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Each counter holds a little over 8 MiB on the device and as much pinned memory.
constexpr std::size_t kMaxCudaCounters = 16;

// The PCI address of each GPU that this process may use, by device number. Creates no context and
// takes no device memory. Throws GpuError, with the cause, when there is none.
[[nodiscard]] std::vector<std::string> cuda_bus_ids();

// It and its methods throw GpuError.
[[nodiscard]] std::unique_ptr<Counter> make_cuda_counter(int device);

}  // namespace nanwatch
