#include "ingest/old_logs.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "tail/compression.h"
#include "tail/follower.h"
#include "util/error.h"
#include "util/hash.h"

namespace nanwatch {
namespace {

constexpr auto kFileServerClockSlack = std::chrono::minutes(5);

std::uint64_t hash_before(OpenFile& file, std::int64_t end) {
  std::string bytes(std::min<std::size_t>(end, Follower::kTailBytes), '\0');
  bytes.resize(file.read_at(end - std::ssize(bytes), bytes));
  return stable_hash(bytes);
}

}  // namespace

std::string OldLogs::measure(FileSystem& files, const std::vector<std::string>& paths,
                             const WantedName& wanted) {
  std::string measured;
  for (const FoundLog& log : discover(files, paths, wanted).logs) {
    try {
      const auto file = log.pipe ? nullptr : files.open(log.path);
      if (!file) continue;
      const FileInfo info = file->info();
      measured += fmt::format("{} {} {}\n", info.inode, info.size, hash_before(*file, info.size));
    } catch (const Error&) {
      continue;  // The watcher reports a log that cannot be read.
    }
  }
  return measured;
}

OldLogs::OldLogs(const std::string& measured, WallTime job_started) : job_started_(job_started) {
  std::istringstream lines(measured);
  std::uint64_t inode = 0;
  for (End end; lines >> inode >> end.size >> end.hash;) by_inode_.emplace(inode, end);
}

std::int64_t OldLogs::old_bytes(FileSystem& files, const std::string& path) const {
  const auto file = files.open(path);
  if (!file) return 0;
  const FileInfo info = file->info();
  for (auto [old, last] = by_inode_.equal_range(info.inode); old != last; ++old) {
    if (hash_before(*file, old->second.size) == old->second.hash) return old->second.size;
  }
  // A job's script may begin by compressing an earlier log, or by moving one here.
  const bool brought_in = uncompressed_name(path) != path ||
                          (info.modified && *info.modified < job_started_ - kFileServerClockSlack);
  return brought_in ? info.size : 0;
}

}  // namespace nanwatch
