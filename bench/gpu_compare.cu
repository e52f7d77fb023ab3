// Compares the CUDA back end with the plain count on the host, and times both. Needs only nvcc:
//
//   nvcc -std=c++17 -O2 -arch=native -Isrc -o /tmp/gpu_compare bench/gpu_compare.cu \
//       src/checkpoint/count/cuda_counter.cu && /tmp/gpu_compare
//
// Exits with 1 on any difference, and with 2 without a GPU.

#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <future>
#include <random>

#include "checkpoint/count/cuda_counter.h"
#include "checkpoint/count/gpu_batch.h"

using namespace nanwatch;
using namespace nanwatch::formats;
using Bytes = std::vector<unsigned char>;

namespace {

const std::pair<const char*, FloatFormat> kFormats[] = {{"float64", kFloat64},
                                                        {"float32", kFloat32},
                                                        {"float16", kFloat16},
                                                        {"bfloat16", kBfloat16},
                                                        {"e5m2", kE5m2},
                                                        {"e4m3fn", kE4m3fn},
                                                        {"fnuz", kFnuz},
                                                        {"e8m0", kE8m0},
                                                        {"complex32", complex_of(kFloat16)},
                                                        {"complex64", complex_of(kFloat32)},
                                                        {"complex128", complex_of(kFloat64)}};

struct Tensor {
  const unsigned char* data;
  std::size_t size;
  FloatFormat format;
};

// As a scan does it, with a copy from memory in place of the read.
std::vector<Counts> count_on_gpu(Counter& counter, const std::vector<Tensor>& tensors) {
  std::vector<Counts> counts(tensors.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    for (std::size_t at = 0; at < tensors[i].size;) {
      const Counter::Room room = counter.room();
      const std::size_t size = std::min(room.size, tensors[i].size - at);
      std::memcpy(room.data, tensors[i].data + at, size);
      counter.count(size, tensors[i].format, counts[i]);
      at += size;
    }
  }
  counter.finish();
  return counts;
}

// Random bits, with Inf or its nearest kin planted: chance alone would never give a wide type one.
Bytes noise(std::size_t size, const FloatFormat& format) {
  std::mt19937_64 random(size);
  Bytes bytes(size);
  for (std::size_t at = 0; at + 8 <= size; at += 8) {
    const std::uint64_t bits = random();
    std::memcpy(&bytes[at], &bits, 8);
  }
  const std::size_t words = size / format.word_bytes;
  for (std::size_t i = 0; i < words / 50; ++i) {
    const std::uint64_t bits =
        (format.largest_finite + 1) | (i % 2 ? format.magnitude_mask + 1 : 0);
    std::memcpy(&bytes[random() % words * format.word_bytes], &bits, format.word_bytes);
  }
  return bytes;
}

std::size_t compare(Counter& counter, const char* name, const FloatFormat& format) {
  const std::size_t width = format.element_bytes();
  std::vector<Tensor> tensors;
  std::vector<std::uint16_t> patterns(65536);
  for (std::size_t bits = 0; bits < patterns.size(); ++bits) patterns[bits] = bits;
  for (std::size_t bits = 0; width <= 2 && bits < std::size_t{1} << 8 * width; ++bits) {
    tensors.push_back({reinterpret_cast<unsigned char*>(&patterns[bits]), width, format});
  }
  const Bytes bytes = noise(3 * GpuBatch::kBytes + 1024, format);
  for (const std::size_t edge : {std::size_t{0}, kThreadsPerTile * kVectorBytes, kTileBytes,
                                 GpuBatch::kBytes, 3 * GpuBatch::kBytes}) {
    for (std::size_t size = std::max(edge, 17 * width) - 17 * width; size <= edge + 17 * width;
         size += width) {
      tensors.push_back({bytes.data() + tensors.size() % 32 * width, size, format});
    }
  }

  const std::vector<Counts> got = count_on_gpu(counter, tensors);
  std::size_t wrong = 0;
  Counts total;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    wrong += got[i] == count_plainly(tensors[i].data, tensors[i].size, format) ? 0 : 1;
    total.add(got[i]);
  }
  std::printf("%-11s %6zu tensors, %9lu NaN, %9lu Inf, %zu differ\n", name, tensors.size(),
              total.nan, total.inf, wrong);
  return wrong;
}

// Best of three, with each thread counting its own slice.
template <typename Count>
double gigabytes_per_second(const Bytes& bytes, std::size_t threads, Counts& total, Count count) {
  double best = 0;
  for (int round = 0; round < 3; ++round) {
    const auto start = std::chrono::steady_clock::now();
    const std::size_t size = bytes.size() / threads;
    std::vector<std::future<Counts>> results;
    for (std::size_t i = 0; i < threads; ++i) {
      results.push_back(std::async(std::launch::async, count, i, &bytes[i * size], size));
    }
    total = {};
    for (auto& result : results) total.add(result.get());
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    best = std::max(best, bytes.size() / 1e9 / took.count());
  }
  return best;
}

std::size_t free_mebibytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  cudaMemGetInfo(&free, &total);
  return free >> 20;
}

int run() {
  if (cuda_bus_ids().empty()) throw GpuError("no GPU is visible");
  cudaDeviceProp card{};
  cudaGetDeviceProperties(&card, 0);
  std::vector<std::unique_ptr<Counter>> counters;
  const std::size_t free_before = free_mebibytes();
  while (counters.size() < kMaxCudaCounters) counters.push_back(make_cuda_counter(0));
  std::printf("%s; %zu counters hold %zu MiB of it\n", card.name, counters.size(),
              free_before - free_mebibytes());

  std::size_t wrong = 0;
  for (const auto& [name, format] : kFormats) wrong += compare(*counters[0], name, format);

  const Bytes bytes = noise(std::size_t{2} << 30, kFloat32);
  for (const std::size_t threads : {std::size_t{1}, std::size_t{4}, kMaxCudaCounters}) {
    Counts on_gpu;
    Counts on_host;
    const double gpu = gigabytes_per_second(
        bytes, threads, on_gpu, [&](std::size_t i, const unsigned char* data, std::size_t size) {
          return count_on_gpu(*counters[i], {{data, size, kFloat32}})[0];
        });
    const double host = gigabytes_per_second(
        bytes, threads, on_host, [](std::size_t, const unsigned char* data, std::size_t size) {
          return count_plainly(data, size, kFloat32);
        });
    wrong += on_gpu == on_host ? 0 : 1;
    std::printf("2 GiB of float32, %2zu threads: GPU %.1f GB/s, host without SIMD %.1f GB/s\n",
                threads, gpu, host);
  }
  std::printf("%zu differences\n", wrong);
  return wrong == 0 ? 0 : 1;
}

}  // namespace

int main() {
  try {
    return run();
  } catch (const GpuError& problem) {
    std::fprintf(stderr, "gpu_compare: %s\n", problem.what());
    return 2;
  }
}
