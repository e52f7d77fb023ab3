#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "job/disk_room.h"
#include "job/spool_part.h"

namespace nanwatch {

inline constexpr std::uint64_t kDefaultSpoolLimit = 1 << 30;

struct SpoolFolder {
  std::filesystem::path path;
  std::uint64_t limit = kDefaultSpoolLimit;  // Of its files. The oldest go first.
  std::filesystem::path own_files = path;    // Holds all that nanwatch keeps on that disk.
};

struct SpoolSettings {
  // Tried in order: when one is short of room or cannot be written to, the next takes over.
  std::vector<SpoolFolder> folders;
  std::string launch;
  std::size_t memory = 128 << 20;  // For output that waits for a slow disk.
  FreeBytes free_bytes = free_bytes_on_disk;
};

// The disk's side of a spool. It makes up for files that are deleted, moved or truncated, and it
// leaves a disk that the job may need, taking its files with it.
class SpoolFiles {
 public:
  enum class Stage { kJobRuns, kJobEnded, kRead };

  explicit SpoolFiles(SpoolSettings settings) : settings_(std::move(settings)) {}

  // Appends whole lines, of which there may be none, and does the checks that are due. It may
  // block on the disk. Call it from one thread.
  void write(std::string_view lines);

  // These are safe on any thread.
  std::atomic<Stage> stage = Stage::kJobRuns;
  std::atomic<std::uint64_t> lost_bytes = 0;
  std::atomic<bool> left_for_lack_of_room = false;  // The first folder.

 private:
  using Clock = std::chrono::steady_clock;
  struct RecentLines {
    Clock::time_point written;
    std::string lines;
  };
  struct LeftFolder {
    std::filesystem::path path;
    Clock::time_point delete_at;
  };
  enum class Trouble { kNoRoom, kOther };

  [[nodiscard]] const SpoolFolder& folder() const { return settings_.folders[folder_]; }
  [[nodiscard]] std::uint64_t limit() const;
  void append(std::string_view lines);
  [[nodiscard]] bool open_part();
  void warn_if_outrunning_watcher();
  void remember(std::string_view lines);
  void repair();
  void write_recent_again();
  void check_room();
  bool leave_after_failure();
  bool leave_folder(Trouble trouble, const std::string& problem);

  const SpoolSettings settings_;
  std::size_t folder_ = 0;
  int part_number_ = 0;
  std::deque<SpoolPart> parts_;     // The one being written, last, and the one before it.
  std::deque<RecentLines> recent_;  // What the watcher may not have read yet.
  std::size_t recent_bytes_ = 0;
  bool recent_is_whole_ = true;                 // It goes back to the first line in this folder.
  std::deque<Clock::time_point> parts_opened_;  // Of those that fit the limit, in this folder.
  std::vector<LeftFolder> left_;
  std::optional<Clock::time_point> missing_since_;
  Clock::time_point next_check_;
  std::uint64_t unchecked_bytes_ = 0;
  bool cramped_ = false;  // The last folder is short of room.
  bool warned_of_repair_ = false;
  bool warned_of_loss_ = false;
  bool warned_of_burst_ = false;
};

}  // namespace nanwatch
