#include "job/spool_files.h"

#include <algorithm>
#include <utility>

#include "util/error.h"
#include "util/log.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kParts = 8;  // To a full spool.
constexpr std::uint64_t kCrampedLimit = 16 << 20;
constexpr auto kBetweenChecks = 500ms;
constexpr std::uint64_t kBytesBetweenChecks = 4 << 20;
// The watcher looks at least once a second, unless --poll says otherwise.
constexpr auto kTimeToRead = 3s;
constexpr std::size_t kMostRecentBytes = 16 << 20;
// An `rm -r` in the job would fail if the folder filled again under its hands.
constexpr auto kTimeToDelete = 500ms;

}  // namespace

void SpoolFiles::write(std::string_view lines) {
  if (settings_.folders.empty()) {
    lost_bytes += lines.size();
    return;
  }
  const Stage reached = stage;
  const auto now = Clock::now();
  unchecked_bytes_ += lines.size();
  const bool due = now >= next_check_ || unchecked_bytes_ >= kBytesBetweenChecks;
  if (due && reached != Stage::kRead) {
    next_check_ = now + kBetweenChecks;
    unchecked_bytes_ = 0;
    check_room();
  }
  // Before the write, or new lines in a truncated file would pass for a new launch.
  if (reached != Stage::kRead && (due || !lines.empty() || reached == Stage::kJobEnded)) repair();
  append(lines);
  remember(lines);
  std::erase_if(left_, [&](const LeftFolder& left) {
    if (now < left.delete_at && reached != Stage::kRead) return false;
    delete_oldest_parts(left.path, 0);
    return true;
  });
}

std::uint64_t SpoolFiles::limit() const {
  return cramped_ ? std::min(folder().limit, kCrampedLimit) : folder().limit;
}

void SpoolFiles::append(std::string_view lines) {
  while (!lines.empty()) {
    const std::uint64_t part_size = limit() / kParts;
    if ((!parts_.empty() && parts_.back().size() < part_size) || open_part()) {
      const std::size_t end = lines.find_first_of("\r\n", part_size - parts_.back().size());
      const std::string_view piece = lines.substr(0, std::min(end, lines.size() - 1) + 1);
      if (parts_.back().append(piece)) {
        lines.remove_prefix(piece.size());
        continue;
      }
    }
    if (!leave_after_failure()) break;
  }
  lost_bytes += lines.size();
}

bool SpoolFiles::open_part() {
  delete_oldest_parts(folder().path, limit() - limit() / kParts);
  SpoolPart part(folder().path / settings_.launch / fmt::format("part{:04}.log", part_number_ + 1));
  if (!part) return false;
  ++part_number_;
  warn_if_outrunning_watcher();
  // A part that was just deleted to make room must not be brought back.
  if (!parts_.empty() && parts_.back().size() > limit() - limit() / kParts) parts_.clear();
  if (parts_.size() > 1) parts_.pop_front();
  parts_.push_back(std::move(part));
  return true;
}

void SpoolFiles::warn_if_outrunning_watcher() {
  const auto now = Clock::now();
  parts_opened_.push_back(now);
  if (parts_opened_.size() < kParts) return;
  parts_opened_.pop_front();
  // The part that has just made room was complete when the oldest one that is left was opened.
  if (now < parts_opened_.front() + kTimeToRead && !std::exchange(warned_of_burst_, true)) {
    log::warning(
        "the job filled the {} MB kept in {} within seconds, so some of its output may be deleted "
        "before it is watched",
        limit() >> 20, folder().path.string());
  }
}

void SpoolFiles::remember(std::string_view lines) {
  const auto now = Clock::now();
  if (!lines.empty()) recent_.push_back({now, std::string(lines)});
  recent_bytes_ += lines.size();
  // The watcher knows a whole file's copy for one, but may take a repeated end for a new attempt.
  recent_is_whole_ = recent_is_whole_ && parts_.size() <= 1 && recent_bytes_ <= kMostRecentBytes;
  const auto unwanted = [&](const RecentLines& oldest) {
    return oldest.written + kTimeToRead < now ||
           recent_bytes_ - oldest.lines.size() > kMostRecentBytes;
  };
  while (!recent_is_whole_ && !recent_.empty() && unwanted(recent_.front())) {
    recent_bytes_ -= recent_.front().lines.size();
    recent_.pop_front();
  }
}

void SpoolFiles::repair() {
  using Condition = SpoolPart::Condition;
  const Condition condition = parts_.empty() ? Condition::kIntact : parts_.back().condition();
  if (condition == Condition::kIntact) return missing_since_.reset();
  if (condition == Condition::kMissing && stage == Stage::kJobRuns) {
    // Meanwhile the lines go on into the open file.
    missing_since_ = missing_since_.value_or(Clock::now());
    if (Clock::now() < *missing_since_ + kTimeToDelete) return;
  }
  missing_since_.reset();
  if (!std::exchange(warned_of_repair_, true)) {
    log::warning("{} was {}; the job's newest output is written again, and watching goes on",
                 parts_.back().path().string(),
                 condition == Condition::kMissing ? "deleted or moved" : "truncated");
  }
  const auto restored = [](SpoolPart& part) {
    return part.condition() != Condition::kMissing || part.restore();
  };
  if (condition == Condition::kTruncated || !std::ranges::all_of(parts_, restored)) {
    write_recent_again();
  }
}

void SpoolFiles::write_recent_again() {
  parts_.clear();
  std::string lines;
  for (const RecentLines& recent : recent_) lines += recent.lines;
  append(lines);
}

void SpoolFiles::check_room() {
  if (leaves_room(folder().own_files, settings_.free_bytes) || cramped_) return;
  const std::string problem =
      fmt::format("the disk of {} is nearly full", folder().own_files.string());
  if (folder_ + 1 < settings_.folders.size()) {
    repair();
    leave_folder(Trouble::kNoRoom, problem);
    return;
  }
  cramped_ = true;
  if (folder_ == 0) left_for_lack_of_room = true;
  if (folder().limit > kCrampedLimit) {
    log::warning("{}; only the job's newest output is kept", problem);
  }
}

// In the last folder, later output is tried again in case room appears.
bool SpoolFiles::leave_after_failure() {
  const Trouble trouble = errno == ENOSPC || errno == EDQUOT ? Trouble::kNoRoom : Trouble::kOther;
  const std::string reason = errno_text();
  return leave_folder(trouble,
                      fmt::format("cannot spool in {}: {}", folder().path.string(), reason));
}

bool SpoolFiles::leave_folder(Trouble trouble, const std::string& problem) {
  const std::size_t last = settings_.folders.size() - 1;
  if (trouble == Trouble::kNoRoom && folder_ == 0) left_for_lack_of_room = true;
  if (folder_ == last) {
    if (!std::exchange(warned_of_loss_, true))
      log::warning("{}; the job goes on unwatched", problem);
    return false;
  }
  if (trouble == Trouble::kNoRoom) {
    std::uint64_t maybe_unread = 0;
    for (const SpoolPart& part : parts_) maybe_unread += part.size();
    delete_oldest_parts(folder().path, maybe_unread);
    left_.push_back({folder().path, Clock::now() + kTimeToRead});
  }
  parts_.clear();
  parts_opened_.clear();
  recent_.clear();
  recent_bytes_ = 0;
  recent_is_whole_ = true;
  ++folder_;
  while (folder_ < last && !leaves_room(folder().own_files, settings_.free_bytes)) ++folder_;
  log::warning("{}; {}going on in {}", problem,
               trouble == Trouble::kNoRoom
                   ? "leaving the room to the job, deleting the copy of its output there, and "
                   : "",
               folder().path.string());
  return true;
}

}  // namespace nanwatch
