#include <cuda_runtime.h>

#include <array>

#include "checkpoint/count/cuda_counter.h"
#include "checkpoint/count/gpu_batch.h"

namespace nanwatch {
namespace {

constexpr unsigned kWarp = 32;

__device__ Counts warp_total(Counts counts) {
  constexpr unsigned kAll = 0xFFFFFFFF;
  for (unsigned distance = kWarp / 2; distance > 0; distance /= 2) {
    Counts other;
    other.nan = __shfl_xor_sync(kAll, counts.nan, distance);
    other.inf = __shfl_xor_sync(kAll, counts.inf, distance);
    other.positive_inf = __shfl_xor_sync(kAll, counts.positive_inf, distance);
    other.peak = __shfl_xor_sync(kAll, counts.peak, distance);
    counts.add(other);
  }
  return counts;
}

// One block per tile. Each writes its own result, so nothing needs atomics or clearing.
__global__ void __launch_bounds__(kThreadsPerTile)
    count_tiles(const unsigned char* batch, const Tile* tiles, Counts* results) {
  constexpr unsigned kWarps = kThreadsPerTile / kWarp;
  __shared__ alignas(Counts) unsigned char storage[kWarps * sizeof(Counts)];
  auto* of_warp = reinterpret_cast<Counts*>(storage);

  Counts counts = warp_total(count_thread_share(batch, tiles[blockIdx.x], threadIdx.x));
  if (threadIdx.x % kWarp == 0) of_warp[threadIdx.x / kWarp] = counts;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (unsigned warp = 1; warp < kWarps; ++warp) counts.add(of_warp[warp]);
  results[blockIdx.x] = counts;
}

void check(cudaError_t status, const char* action) {
  if (status != cudaSuccess) {
    throw GpuError(std::string("cannot ") + action + ": " + cudaGetErrorString(status));
  }
}

// The same layout on the host and on the device.
struct Buffer {
  unsigned char data[GpuBatch::kBytes];
  Tile tiles[GpuBatch::kMaxTiles];
  Counts results[GpuBatch::kMaxTiles];
};

static_assert(kMaxCudaCounters * 2 * sizeof(Buffer) <= std::size_t{256} << 20,
              "the training job needs the GPU's memory");

template <typename T, auto kRelease>
struct Release {
  void operator()(T* resource) const { kRelease(resource); }
};
template <typename T, auto kRelease>
using Owned = std::unique_ptr<T, Release<T, kRelease>>;

// A batch with the memory and the stream that carry it to the GPU and back.
class Slot {
 public:
  Slot() {
    Buffer* buffer = nullptr;
    check(cudaMallocHost(&buffer, sizeof(Buffer)), "pin memory");
    host_.reset(buffer);
    check(cudaMalloc(&buffer, sizeof(Buffer)), "allocate GPU memory");
    device_.reset(buffer);
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a CUDA stream");
    stream_.reset(stream);
  }

  GpuBatch& batch() { return batch_; }
  Counter::Room room() { return {host_->data + batch_.used(), batch_.room()}; }

  // Queues copy, kernel and copy back, and returns at once.
  void launch() {
    const std::vector<Tile>& tiles = batch_.tiles();
    if (tiles.empty()) return;
    std::copy(tiles.begin(), tiles.end(), host_->tiles);
    copy(device_->data, host_->data, batch_.used());
    copy(device_->tiles, host_->tiles, tiles.size() * sizeof(Tile));
    count_tiles<<<tiles.size(), kThreadsPerTile, 0, stream_.get()>>>(device_->data, device_->tiles,
                                                                     device_->results);
    check(cudaGetLastError(), "start the kernel");
    copy(host_->results, device_->results, tiles.size() * sizeof(Counts));
  }

  void collect() {
    check(cudaStreamSynchronize(stream_.get()), "run the kernel");
    batch_.deliver(host_->results);
  }

 private:
  void copy(void* to, const void* from, std::size_t size) {
    check(cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, stream_.get()), "copy for the GPU");
  }

  GpuBatch batch_;
  Owned<Buffer, cudaFreeHost> host_;
  Owned<Buffer, cudaFree> device_;
  Owned<CUstream_st, cudaStreamDestroy> stream_;
};

// The thread fills one slot while the GPU copies and counts the other.
class CudaCounter final : public Counter {
 public:
  explicit CudaCounter(int device) : device_(device) {}

  Room room() override {
    if (slots_[filling_].batch().room() == 0) swap_slots();
    return slots_[filling_].room();
  }

  void count(std::size_t size, const FloatFormat& format, Counts& counts) override {
    slots_[filling_].batch().add(size, format, counts);
  }

  void finish() override {
    swap_slots();
    slots_[1 - filling_].collect();
  }

 private:
  void swap_slots() {
    check(cudaSetDevice(device_), "select the GPU");  // The choice is per thread.
    slots_[filling_].launch();
    filling_ = 1 - filling_;
    slots_[filling_].collect();
  }

  int device_;
  std::array<Slot, 2> slots_;
  int filling_ = 0;
};

}  // namespace

std::vector<std::string> cuda_bus_ids() {
  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) {
    throw GpuError("no NVIDIA driver is installed");
  }
  int count = 0;
  check(cudaGetDeviceCount(&count), "find a GPU");
  std::vector<std::string> ids;
  for (int device = 0; device < count; ++device) {
    std::array<char, 32> id{};
    check(cudaDeviceGetPCIBusId(id.data(), id.size(), device), "identify a GPU");
    ids.emplace_back(id.data());
  }
  return ids;
}

std::unique_ptr<Counter> make_cuda_counter(int device) {
  check(cudaSetDevice(device), "select the GPU");
  // By default a waiting thread spins, on a core that the job could use.
  check(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync), "set up the GPU");
  return std::make_unique<CudaCounter>(device);
}

}  // namespace nanwatch
