#include "checkpoint/count/plan.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "util/error.h"

namespace nanwatch {
namespace {

// Long enough for a disk to read in sequence, short enough to keep every thread busy to the end.
constexpr std::uint64_t kJobBytes = std::uint64_t{16} << 20;

// Equal for tied tensors. Empty for a strided or expanded view, which is too rare to look up.
using ViewKey = std::tuple<std::string, std::uint64_t, std::uint64_t, std::uint64_t, const Dtype*>;
std::optional<ViewKey> view_key(const TensorPiece& piece, const Dtype* dtype) {
  if (!piece.view.axes.empty() || piece.view.repeat != 1) return std::nullopt;
  return ViewKey{piece.file, piece.storage.offset, piece.view.offset, piece.view.run, dtype};
}

// A small file can describe more overlapping views than could be read in a lifetime.
void check_work(const FileLayout& layout) {
  std::set<std::pair<std::string, std::uint64_t>> storages;
  std::set<ViewKey> seen;
  std::uint64_t stored = 0;
  std::uint64_t viewed = 0;
  for (const TensorLayout& tensor : layout.tensors) {
    const std::uint64_t width = tensor.dtype->format.element_bytes();
    for (const TensorPiece& piece : tensor.pieces) {
      if (storages.emplace(piece.file, piece.storage.offset).second) {
        stored = checked_add(stored, piece.storage.size);
      }
      const std::optional<ViewKey> key = view_key(piece, tensor.dtype);
      if (key && !seen.insert(*key).second) continue;
      // Inflating starts at the beginning of the storage, wherever the view does.
      const std::uint64_t reached = piece.storage.deflated ? piece.view.end() : 0;
      viewed = checked_add(viewed, std::max(piece.view.elements(), reached) * width);
      if (!piece.view.axes.empty() && reached * width > kMaxInflatedView) {
        throw Error("a strided view of a compressed storage is over the limit of {} MiB",
                    kMaxInflatedView >> 20);
      }
    }
  }
  if (viewed > kViewAllowance && (viewed - kViewAllowance) / kMaxViewFactor > stored) {
    throw Error("its views cover {} bytes, over the limit of {} times the {} bytes that it stores",
                viewed, kMaxViewFactor, stored);
  }
}

class PlanBuilder {
 public:
  explicit PlanBuilder(const std::vector<std::string>& entries) {
    plan_.entries = entries;
    for (std::size_t entry = 0; entry < entries.size(); ++entry) {
      add_file(entries[entry]);
      try {
        FileLayout layout = read_layout(entries[entry]);
        check_work(layout);
        add_layout(entry, std::move(layout));
      } catch (const Error& problem) {
        plan_.failures.push_back({entry, problem.what()});
      } catch (const std::bad_alloc&) {
        plan_.failures.push_back({entry, "its headers need more memory than there is"});
      }
    }
  }

  ScanPlan take() { return std::move(plan_); }

 private:
  void add_file(const std::string& file) {
    if (!files_.insert(file).second) return;
    plan_.files.push_back(file);
    plan_.versions.push_back(versions_of({file})[0]);
  }

  void add_layout(std::size_t entry, FileLayout layout) {
    for (std::string& note : layout.notes) plan_.notes.push_back({entry, std::move(note)});
    for (TensorLayout& tensor : layout.tensors) {
      std::vector<std::size_t> sources;
      for (TensorPiece& piece : tensor.pieces) {
        if (piece.view.run > 0) sources.push_back(add_source(std::move(piece), tensor.dtype));
      }
      plan_.tensors.push_back({entry, std::move(tensor.name), tensor.dtype, std::move(tensor.shape),
                               std::move(sources)});
    }
  }

  std::size_t add_source(TensorPiece piece, const Dtype* dtype) {
    const std::size_t source = plan_.sources.size();
    if (std::optional<ViewKey> key = view_key(piece, dtype)) {
      const auto [known, is_new] = sources_.try_emplace(std::move(*key), source);
      if (!is_new) return known->second;
    }
    add_file(piece.file);
    const std::uint64_t bytes = piece.view.elements() * dtype->format.element_bytes();
    const std::uint64_t parts = piece.storage.deflated ? 1 : (bytes + kJobBytes - 1) / kJobBytes;
    for (std::uint64_t part = 0; part < parts; ++part) {
      plan_.jobs.push_back({source, part, parts, bytes / parts});
    }
    plan_.sources.push_back({std::move(piece), dtype});
    return source;
  }

  ScanPlan plan_;
  std::set<std::string> files_;
  std::map<ViewKey, std::size_t> sources_;
};

}  // namespace

ScanPlan make_plan(const std::vector<std::string>& entries) { return PlanBuilder(entries).take(); }

std::span<const ScanPlan::Job> jobs_of(const ScanPlan& plan, TaskShare share) {
  std::uint64_t total = 0;
  for (const ScanPlan::Job& job : plan.jobs) total += job.bytes;
  const std::uint64_t each = total / share.count + 1;
  // A job belongs to the share in which its first byte lies.
  std::size_t first = 0;
  std::size_t end = 0;
  for (std::uint64_t start = 0; end < plan.jobs.size() && start / each <= share.index; ++end) {
    if (start / each < share.index) ++first;
    start += plan.jobs[end].bytes;
  }
  return std::span(plan.jobs).subspan(first, end - first);
}

}  // namespace nanwatch
