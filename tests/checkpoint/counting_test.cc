#include <doctest/doctest.h>
#include <hwy/targets.h>

#include <cmath>
#include <deque>
#include <random>

#include "checkpoint/count/cpu_counter.h"
#include "checkpoint/count/gpu_batch.h"
#include "checkpoint/count/gpu_choice.h"
#include "checkpoint/count/read_throttle.h"
#include "checkpoint/formats/dtype.h"

namespace nanwatch {
namespace {

using Bytes = std::vector<unsigned char>;

const Dtype& dtype_called(std::string_view name) { return *find_dtype(&Dtype::name, name); }

// The CUDA back end, with a loop for the grid of threads.
class EmulatedGpu {
 public:
  void count(const unsigned char* data, std::size_t size, const FloatFormat& format, Counts& to) {
    while (size > 0) {
      if (batch_.room() == 0) finish();
      const std::size_t taken = std::min(size, batch_.room());
      std::memcpy(&buffer_.at(batch_.used()), data, taken);
      batch_.add(taken, format, to);
      data += taken;
      size -= taken;
    }
  }

  void finish() {
    REQUIRE(batch_.used() <= GpuBatch::kBytes);
    REQUIRE(batch_.tiles().size() <= GpuBatch::kMaxTiles);
    std::vector<Counts> results;
    for (const Tile& tile : batch_.tiles()) {
      Counts& result = results.emplace_back();
      // Threads past the tile's last vector but one have nothing to do, and take long unoptimised.
      const std::size_t threads = std::min<std::size_t>(kThreadsPerTile, tile.size / 16 + 2);
      for (unsigned thread = 0; thread < threads; ++thread) {
        result.add(count_thread_share(buffer_.data(), tile, thread));
      }
    }
    batch_.deliver(results.data());
  }

 private:
  GpuBatch batch_;
  Bytes buffer_ = Bytes(GpuBatch::kBytes, 0xFF);  // NaN in most types, should a tile overrun.
};

// Random bits, with the first value past the finite ones planted in both signs.
Bytes noise(std::size_t size, const FloatFormat& format) {
  std::mt19937 random(size);
  Bytes bytes(size);
  for (unsigned char& byte : bytes) byte = random();
  for (std::size_t at = 0; at + format.word_bytes <= size; at += 7 * format.word_bytes) {
    const std::uint64_t sign = random() % 2 * (format.magnitude_mask + 1);
    const std::uint64_t bits = (format.largest_finite + 1 + random() % 2) | sign;
    std::memcpy(&bytes[at], &bits, format.word_bytes);
  }
  return bytes;
}

template <typename Check>
void on_every_instruction_set(const Check& check) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    CAPTURE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    check();
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST_CASE("every 8- and 16-bit pattern is judged as its type defines, by every back end") {
  struct Known {
    const char* name;
    std::uint64_t nan, inf;
    double largest, smallest;  // The value of the bits 1.
  };
  for (const Known& known : {Known{"float16", 2046, 2, 65504, 0x1p-24},
                             {"bfloat16", 254, 2, 0x1.FEp127, 0x1p-133},
                             {"float8_e5m2", 6, 2, 57344, 0x1p-16},
                             {"float8_e4m3fn", 2, 0, 448, 0x1p-9},
                             {"float8_e4m3fnuz", 1, 0, 240, 0x1p-10},
                             {"float8_e4m3b11fnuz", 1, 0, 30, 0x1p-13},
                             {"float8_e5m2fnuz", 1, 0, 57344, 0x1p-17},
                             {"float8_e8m0fnu", 1, 0, 0x1p127, 0x1p-126}}) {
    CAPTURE(known.name);
    const Dtype& dtype = dtype_called(known.name);
    const std::size_t width = dtype.format.word_bytes;
    const std::size_t patterns = std::size_t{1} << 8 * width;
    Bytes all(patterns * width);
    std::vector<Counts> plain(patterns);
    std::vector<Counts> on_gpu(patterns);
    EmulatedGpu gpu;
    Counts total;
    for (std::size_t bits = 0; bits < patterns; ++bits) {
      std::memcpy(&all[bits * width], &bits, width);
      plain[bits] = count_plainly(&all[bits * width], width, dtype.format);
      gpu.count(&all[bits * width], width, dtype.format, on_gpu[bits]);
      total.add(plain[bits]);
    }
    Counts in_vectors;
    gpu.count(all.data(), all.size(), dtype.format, in_vectors);
    gpu.finish();
    CHECK(total.nan == known.nan);
    CHECK(total.inf == known.inf);
    CHECK(total.positive_inf == known.inf / 2);
    CHECK(dtype.max_abs(total) == known.largest);
    CHECK(dtype.max_abs(plain[1]) == known.smallest);
    CHECK(on_gpu == plain);
    CHECK(in_vectors == total);
    on_every_instruction_set([&] {
      for (std::size_t at = 0; at < all.size(); at += 128) {
        CHECK(count_with_simd(&all[at], 128, dtype.format) ==
              count_plainly(&all[at], 128, dtype.format));
      }
    });
  }
}

TEST_CASE_TEMPLATE("wide types agree with the processor", Float, float, double) {
  const Dtype& dtype = dtype_called(sizeof(Float) == 4 ? "float32" : "float64");
  Bytes bytes = noise(40'000, dtype.format);
  bytes.insert(bytes.end(), {1, 0, 0, 0, 0, 0, 0, 0});  // Subnormal.
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(Float)) {
    Float value = 0;
    std::memcpy(&value, &bytes[at], sizeof value);
    const Counts counts = count_plainly(&bytes[at], sizeof value, dtype.format);
    CHECK((counts.nan == 1) == std::isnan(value));
    CHECK((counts.inf == 1) == std::isinf(value));
    CHECK(dtype.max_abs(counts) ==
          (std::isfinite(value) ? std::optional<double>(std::abs(value)) : std::nullopt));
  }
}

TEST_CASE("a complex element counts once as NaN and once as Inf") {
  const float parts[] = {NAN, NAN, INFINITY, -INFINITY, NAN, -INFINITY, 3, -4};
  const Dtype& dtype = dtype_called("complex64");
  const Counts counts =
      count_plainly(reinterpret_cast<const unsigned char*>(parts), sizeof parts, dtype.format);
  CHECK(counts.nan == 2);
  CHECK(counts.inf == 2);
  CHECK(counts.positive_inf == 1);
  CHECK(dtype.max_abs(counts) == 4);
}

TEST_CASE("SIMD finds a lone bad or large element at any place in any length") {
  on_every_instruction_set([] {
    for (const Dtype& dtype : float_dtypes()) {
      CAPTURE(dtype.name);
      const FloatFormat& format = dtype.format;
      for (const std::uint64_t bits : {format.largest_finite, format.largest_finite + 1}) {
        for (std::size_t at = 0; at < 304; at += format.word_bytes) {
          Bytes bytes(304);
          std::memcpy(&bytes[at], &bits, format.word_bytes);
          for (const std::size_t size : {at - at % format.element_bytes(), bytes.size()}) {
            CHECK(count_with_simd(bytes.data(), size, format) ==
                  count_plainly(bytes.data(), size, format));
          }
        }
      }
    }
  });
}

TEST_CASE("tensors of any size keep their own counts across vectors, tiles and batches") {
  for (const Dtype& dtype : float_dtypes()) {
    CAPTURE(dtype.name);
    const std::size_t width = dtype.format.element_bytes();
    std::vector<std::size_t> sizes;
    for (const std::size_t edge : {kVectorBytes, kThreadsPerTile * kVectorBytes, kTileBytes}) {
      sizes.insert(sizes.end(), {edge - width, edge, edge + width});
    }
    if (dtype.name == "float64") sizes.push_back(GpuBatch::kBytes + width);
    const Bytes bytes = noise(sizes.back(), dtype.format);
    EmulatedGpu gpu;
    std::vector<Counts> counts(sizes.size());
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      gpu.count(bytes.data(), sizes[i], dtype.format, counts[i]);
    }
    gpu.finish();
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      CHECK(counts[i] == count_plainly(bytes.data(), sizes[i], dtype.format));
      CHECK(counts[i] == count_with_simd(bytes.data(), sizes[i], dtype.format));
    }
  }
}

TEST_CASE("the kernel's code counts every type from any address, with a tail of any length") {
  for (const Dtype& dtype : float_dtypes()) {
    CAPTURE(dtype.name);
    const std::size_t width = dtype.format.element_bytes();
    const Bytes values = noise(3 * kVectorBytes, dtype.format);
    EmulatedGpu gpu;
    std::deque<Counts> counted;
    std::deque<Counts> expected;
    for (std::size_t shift = 0; shift < kVectorBytes; ++shift) {
      Bytes shifted(shift, 0xFF);
      shifted.insert(shifted.end(), values.begin(), values.end());
      for (std::size_t size = 0; size <= values.size(); size += width) {
        gpu.count(&shifted[shift], size, dtype.format, counted.emplace_back());
        expected.push_back(count_plainly(values.data(), size, dtype.format));
      }
    }
    gpu.finish();
    CHECK(counted == expected);
    CHECK(expected.back().nan + expected.back().inf > 0);
  }
}

TEST_CASE("a GPU is taken only with room to spare") {
  constexpr std::uint64_t kGiB = std::uint64_t{1} << 30;
  const GpuState busy{"busy", 9 * kGiB, 80 * kGiB};
  const GpuState small{"small", 5 * kGiB, 16 * kGiB};
  const GpuState exclusive{"exclusive", 80 * kGiB, 80 * kGiB, true};
  CHECK(objection_to(busy) == "busy has 9216 MiB free, and a scan beside a job wants 10240 MiB");
  CHECK(objection_to(exclusive) == "exclusive admits one process at a time");
  CHECK(objection_to({"sliced"}) == "the free memory of sliced is unknown");
  CHECK_FALSE(objection_to(small));
  CHECK(objection_to(small, 2));
  CHECK(gpu_for({busy, small, exclusive}, std::nullopt).index == 1);
  CHECK(gpu_for({small, busy, {"empty", 16 * kGiB, 16 * kGiB}}, std::nullopt).index == 2);
}

TEST_CASE("tasks that start together take turns over the GPUs that have room") {
  constexpr std::uint64_t kGiB = std::uint64_t{1} << 30;
  const std::vector<GpuState> gpus = {
      {"a", 40 * kGiB, 80 * kGiB}, {"full", kGiB, 80 * kGiB}, {"b", 80 * kGiB, 80 * kGiB}};
  for (std::size_t task = 0; task < 6; ++task) {
    CHECK(gpu_for(gpus, task).index == task % 2 * 2);
    CHECK(gpu_for(gpus, task).other_scans == task / 2);
    CHECK(gpu_for({gpus[1], gpus[1]}, task).index == task % 2);
  }
}

TEST_CASE("reads are spaced by their size, and idle time earns no burst") {
  using namespace std::chrono_literals;
  ReadThrottle throttle(1000);
  const ReadThrottle::Clock::time_point start(1h);
  CHECK(throttle.book(500, start) == start);
  CHECK(throttle.book(2000, start) == start + 500ms);
  CHECK(throttle.book(1000, start + 1min) == start + 1min);
  CHECK(throttle.book(1, start + 1min) == start + 61s);
}

}  // namespace
}  // namespace nanwatch
