#include "resume/live_scan.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "resume/advise.h"
#include "resume/keep.h"
#include "resume/locate.h"

namespace nanwatch {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

fs::file_time_type last_written(const Checkpoint& checkpoint) {
  fs::file_time_type last = fs::file_time_type::clock::from_sys(WallTime{});
  for (const std::string& file : checkpoint.files) {
    std::error_code ignored;
    last = std::max(last, fs::last_write_time(file, ignored));
  }
  return last;
}

// One of the two may lack the epoch that the other has.
bool is_later(const ProgressMark& mark, const ProgressMark& other) {
  if (mark.epoch && other.epoch && mark.epoch != other.epoch) return mark.epoch > other.epoch;
  return mark.step > other.step;
}

class LiveAdviser {
 public:
  LiveAdviser(RunHistory history, const LiveScan& settings)
      : history_(std::move(history)),
        settings_(settings),
        deadline_(Clock::now() + settings.limit) {}

  ResumeAdvice run() {
    while (true) {
      ScanCache scans(locate_checkpoints(history_), [&](const Checkpoint& c) { return scan(c); });
      for (const Checkpoint& found : scans.checkpoints()) forget_outdated_lines(found);
      const bool patient = Clock::now() < deadline_;
      if (!keep(advise(scans, history_, ScanGoal::kResumeOnly)) && patient) continue;
      ResumeAdvice advice = advise(scans, history_, ScanGoal::kNarrowOnset);
      if (patient && unfinished_save_moved_on(scans)) continue;
      // The copy stands even when its original has gone since, and nothing as new is left.
      if (copy_) {
        advice.kept_from = copy_->original.path;
        advice.resume_from = copy_->path;
      }
      if (!keep_problem_.empty()) advice.problem = keep_problem_;
      return advice;
    }
  }

 private:
  struct CachedScan {
    FileVersions versions;  // From before the scan.
    ScanResult result;
  };
  struct Copy {
    Checkpoint original;
    std::string path;
  };

  // The logs were read at the onset. What they say of a name is void once it is written again.
  void forget_outdated_lines(const Checkpoint& checkpoint) {
    if (!history_.read_at || !has_reusable_name(checkpoint)) return;
    if (fs::file_time_type::clock::to_sys(last_written(checkpoint)) <= *history_.read_at) return;
    for (RunHistory::Attempt& attempt : history_.attempts) {
      std::erase_if(attempt.saves, [&](const SaveLine& save) {
        return !save.named.step && announces(save, checkpoint);
      });
    }
  }

  ScanResult scan(const Checkpoint& checkpoint) {
    CachedScan& cached = scanned_[checkpoint.path];
    FileVersions versions = versions_of(checkpoint.files);
    if (versions != cached.versions || versions.empty()) {
      cached = {std::move(versions), settings_.scan(checkpoint)};
    }
    cached.result.checkpoint = checkpoint;
    return cached.result;
  }

  // False when the checkpoint changed before it could be copied.
  bool keep(const ResumeAdvice& advice) {
    if (settings_.keep_folder.empty() || !advice.resume_from) return true;
    if (history_.kept && advice.resume_from == history_.kept->path) return true;
    const CachedScan& cached = scanned_.at(*advice.resume_from);
    if (copy_ && !is_later(cached.result.checkpoint.mark, copy_->original.mark)) return true;
    try {
      const std::optional<std::string> path =
          keep_checkpoint(cached.result.checkpoint, cached.versions, settings_.keep_folder,
                          history_.run, settings_.throttle);
      keep_problem_ = path ? "" : "no copy was kept: the checkpoint kept changing";
      if (path) copy_ = {cached.result.checkpoint, *path};
      return path.has_value();
    } catch (const std::exception& problem) {
      copy_.reset();
      keep_problem_ = fmt::format("no copy was kept: {}", problem.what());
      return true;
    }
  }

  // Waits on each scanned checkpoint that looks half written. True when one has changed since.
  bool unfinished_save_moved_on(const ScanCache& scans) {
    for (std::size_t i = 0; i < scans.checkpoints().size(); ++i) {
      const std::optional<ScanResult>& result = scans.scanned(i);
      if (!result || (result->failure.empty() && result->checkpoint.lacks.empty())) continue;
      if (changes_and_rests(result->checkpoint)) return true;
    }
    return false;
  }

  bool changes_and_rests(const Checkpoint& checkpoint) {
    const FileVersions& scanned = scanned_.at(checkpoint.path).versions;
    if (versions_of(checkpoint.files) == scanned && is_old(checkpoint)) return false;
    FileVersions last = scanned;
    for (Clock::time_point changed = Clock::now(); Clock::now() < deadline_;) {
      std::this_thread::sleep_for(settings_.settle / 50);
      FileVersions now = versions_of(present_files(checkpoint));
      if (now != last) changed = Clock::now();
      last = std::move(now);
      // After a change a short rest is enough to look again, which costs little if it is too soon.
      if (Clock::now() - changed > (last == scanned ? settings_.settle : settings_.settle / 10))
        break;
    }
    return last != scanned;
  }

  // A save adds files as it goes.
  static std::vector<std::string> present_files(const Checkpoint& checkpoint) {
    std::error_code ignored;
    const bool whole_folder = fs::is_directory(checkpoint.path, ignored);
    for (Checkpoint& now : find_checkpoints({whole_folder ? checkpoint.path : checkpoint.files[0]},
                                            NamedFiles::kMayBeLogs)) {
      if (std::ranges::count(now.files, checkpoint.files[0]) > 0) return std::move(now.files);
    }
    return checkpoint.files;
  }

  // With a wide margin, because the file server's clock is not ours.
  [[nodiscard]] bool is_old(const Checkpoint& checkpoint) const {
    return last_written(checkpoint) < fs::file_time_type::clock::now() - 30 * settings_.settle;
  }

  RunHistory history_;
  const LiveScan& settings_;
  Clock::time_point deadline_;
  std::map<std::string, CachedScan>
      scanned_;  // By path, so that looking again rereads only what changed.
  std::optional<Copy> copy_;
  std::string keep_problem_;
};

}  // namespace

ResumeAdvice advise_live(const RunHistory& history, const LiveScan& settings) {
  return LiveAdviser(history, settings).run();
}

}  // namespace nanwatch
