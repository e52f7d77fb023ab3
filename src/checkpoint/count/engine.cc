#include "checkpoint/count/engine.h"

#include <atomic>
#include <exception>
#include <filesystem>

#include "checkpoint/count/cpu_counter.h"
#include "checkpoint/count/cuda_counter.h"
#include "checkpoint/count/gpu_choice.h"
#include "util/error.h"
#include "util/parallel.h"

namespace nanwatch {
namespace {

// Opens the torch.save archive in which a distributed checkpoint keeps one chunk.
TensorPiece unpack(ByteSource& file, const ScanPlan::Source& source) {
  const std::unique_ptr<ByteSource> chunk = open_extent(file, source.piece.storage);
  if (chunk->size() < 2 || chunk->text(0, 2) != "PK") {
    throw Error("the chunk at byte {} is corrupt, or was not serialised by torch.save",
                source.piece.storage.offset);
  }
  const FileLayout layout = read_torch_zip(*chunk);
  if (layout.tensors.size() != 1 || layout.tensors[0].dtype != source.dtype ||
      element_count(layout.tensors[0].shape) != source.piece.view.run) {
    throw Error("corrupt: the chunk at byte {} is not what .metadata says",
                source.piece.storage.offset);
  }
  TensorPiece piece = layout.tensors[0].pieces[0];
  if (piece.storage.deflated) throw Error("a compressed chunk, which nanwatch does not read");
  piece.storage.offset += source.piece.storage.offset;
  return piece;
}

// One thread's reading.
class JobReader {
 public:
  JobReader(Counter& counter, ReadThrottle& throttle) : counter_(counter), throttle_(throttle) {}

  // Returns how often each counted element appears in its tensor.
  std::uint64_t count(const ScanPlan::Source& source, const ScanPlan::Job& job, Counts& counts) {
    try {
      if (!file_ || path_ != source.piece.file) file_.emplace(path_ = source.piece.file);
      const TensorPiece piece = source.piece.archived ? unpack(*file_, source) : source.piece;
      count_part(piece, source.dtype->format, job, counts);
      return piece.view.repeat;
    } catch (const Error& problem) {
      throw Error("{}: {}", std::filesystem::path(path_).filename().string(), problem.what());
    }
  }

 private:
  void count_part(const TensorPiece& piece, const FloatFormat& format, const ScanPlan::Job& job,
                  Counts& counts) {
    const std::size_t width = format.element_bytes();
    std::unique_ptr<ByteSource> storage = open_extent(*file_, piece.storage);
    if (piece.storage.deflated && !piece.view.axes.empty()) {
      storage = std::make_unique<MemorySource>(storage->text(0, piece.view.end() * width));
    }
    ViewReader view(*storage, piece.view, width);
    const std::uint64_t each = (piece.view.elements() + job.parts - 1) / job.parts;
    const std::uint64_t end = std::min(piece.view.elements(), each * (job.part + 1));
    for (std::uint64_t at = each * job.part; at < end;) {
      const Counter::Room room = counter_.room();
      const std::uint64_t elements = std::min<std::uint64_t>(end - at, room.size / width);
      throttle_.wait_for(elements * width);
      view.read(at, elements, room.data);
      counter_.count(elements * width, format, counts);
      at += elements;
    }
  }

  Counter& counter_;
  ReadThrottle& throttle_;
  std::string path_;
  std::optional<FileSource> file_;
};

}  // namespace

ScanEngine::ScanEngine(const EngineSettings& settings)
    : settings_(settings), throttle_(settings.bytes_per_second) {
  if (settings_.threads == 0)
    settings_.threads = std::clamp<std::size_t>(usable_cores(), 1, kMaxCudaCounters);
  if (settings_.device == Device::kCpu) return;
  try {
    choose_gpu();
  } catch (const GpuError& problem) {
    if (settings_.device == Device::kCuda) {
      throw Error("--device cuda: {}\n  fix: use --device cpu, which gives the same result",
                  problem.what());
    }
    give_up_gpu(problem.what());
  }
}

void ScanEngine::choose_gpu() {
  const std::vector<GpuState> gpus = inspect_gpus();
  const auto [best, other_scans] = gpu_for(gpus, settings_.local_task);
  if (settings_.device == Device::kAuto) {
    if (const auto objection = objection_to(gpus[best], other_scans)) {
      throw GpuError(*objection);
    }
  }
  gpu_ = static_cast<int>(best);
  device_note_ = gpus[best].name;
  counters_.push_back(make_cuda_counter(*gpu_));
}

void ScanEngine::give_up_gpu(const std::string& reason) {
  counters_.clear();
  gpu_.reset();
  device_note_ = reason;
}

std::vector<Counts> ScanEngine::count(const ScanPlan& plan, std::span<const ScanPlan::Job> jobs,
                                      const Progress& progress) {
  try {
    return run(plan, jobs, progress);
  } catch (const GpuError& problem) {
    if (settings_.device == Device::kCuda) throw;
    give_up_gpu(fmt::format("{} failed: {}", device_note_, problem.what()));
    return run(plan, jobs, progress);
  }
}

std::vector<Counts> ScanEngine::run(const ScanPlan& plan, std::span<const ScanPlan::Job> jobs,
                                    const Progress& progress) {
  std::uint64_t total = 0;
  for (const ScanPlan::Job& job : jobs) total += job.bytes;
  const std::size_t threads =
      std::min({settings_.threads, jobs.size(), gpu_ ? kMaxCudaCounters : jobs.size()});
  while (counters_.size() < threads) {
    counters_.push_back(gpu_ ? make_cuda_counter(*gpu_) : make_cpu_counter());
  }

  std::vector<Counts> counts(jobs.size());
  std::vector<std::uint64_t> repeats(jobs.size());
  // Jobs are taken in order and each one taken is finished, so the first failure is always the
  // same.
  std::vector<std::exception_ptr> failures(jobs.size() + threads);
  std::atomic<std::size_t> next = 0;
  std::atomic<std::uint64_t> done = 0;
  const auto work = [&](std::size_t thread) {
    JobReader reader(*counters_[thread], throttle_);
    for (std::size_t i = next++; i < jobs.size(); i = next++) {
      try {
        repeats[i] = reader.count(plan.sources[jobs[i].source], jobs[i], counts[i]);
      } catch (const std::exception&) {
        failures[i] = std::current_exception();
        next = jobs.size();
      }
      done += jobs[i].bytes;
      if (thread == 0 && progress) progress(static_cast<double>(done) / static_cast<double>(total));
    }
    try {
      counters_[thread]->finish();
    } catch (const GpuError&) {
      failures[jobs.size() + thread] = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> helpers;
    for (std::size_t thread = 1; thread < threads; ++thread)
      start_helper(helpers, [&work, thread] { work(thread); });
    if (threads > 0) work(0);
  }
  // A counter that failed still points into `counts`, so the GPU's fault must be the one reported.
  std::rotate(failures.begin(), failures.end() - static_cast<long>(threads), failures.end());
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    counts[i].add(std::exchange(counts[i], {}), repeats[i]);
  }
  return counts;
}

}  // namespace nanwatch
