#pragma once

#include <span>
#include <string>
#include <vector>

#include "checkpoint/formats/file_versions.h"
#include "checkpoint/formats/layout.h"

namespace nanwatch {

// The views of a file may cover its storages this many times over, and this many bytes besides.
constexpr std::uint64_t kMaxViewFactor = 64;
constexpr std::uint64_t kViewAllowance = std::uint64_t{256} << 20;
// A strided view of a compressed storage is inflated into memory.
constexpr std::uint64_t kMaxInflatedView = std::uint64_t{64} << 20;

// The reading that one checkpoint needs, cut into jobs. The same files give the same plan in every
// process, so a number is enough to hand a part of it to another task.
struct ScanPlan {
  struct Tensor {
    std::size_t entry;
    std::string name;
    const Dtype* dtype;
    Shape shape;
    std::vector<std::size_t> sources;
  };

  // Tied tensors share one.
  struct Source {
    TensorPiece piece;
    const Dtype* dtype;
  };

  // One of `parts` equal parts of a source.
  struct Job {
    std::size_t source;
    std::uint64_t part;
    std::uint64_t parts;
    std::uint64_t bytes;
  };

  struct EntryNote {
    std::size_t entry;
    std::string text;
  };

  std::vector<std::string> entries;
  std::vector<Tensor> tensors;
  std::vector<Source> sources;
  std::vector<Job> jobs;  // In the order of `sources`.
  std::vector<EntryNote> notes;
  std::vector<EntryNote> failures;  // Entries that cannot be read. The others are planned anyway.
  std::vector<std::string> files;
  FileVersions versions;  // Of `files`, each from before it was read.
};

[[nodiscard]] ScanPlan make_plan(const std::vector<std::string>& entries);

// One of `count` runs of jobs with about as many bytes each.
struct TaskShare {
  std::size_t index = 0;
  std::size_t count = 1;
};
[[nodiscard]] std::span<const ScanPlan::Job> jobs_of(const ScanPlan& plan, TaskShare share);

}  // namespace nanwatch
