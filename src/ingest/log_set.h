#pragma once

#include <atomic>
#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <memory>
#include <vector>

#include "detect/verdict/judge.h"
#include "ingest/log_file.h"
#include "tail/discovery.h"

namespace nanwatch {

// The logs of one run, past and present. A log keeps its address for as long as the set lasts.
class LogSet {
 public:
  enum class Keep { kSummaries, kRowsToo };

  LogSet(std::shared_ptr<const ParsersAndRules> parsers_and_rules, FileSystem& files, Keep keep,
         std::vector<LogState> saved);

  // Starts logs for the paths that none is at, and returns them.
  std::vector<LogFile*> adopt(const std::vector<FoundLog>& found);
  // Notes that `log` is at this file. Returns another log that was last seen there, if any: a
  // second name for it, a log that has been renamed, or one whose inode was reused.
  [[nodiscard]] LogFile* claim(LogFile& log, std::uint64_t device, std::uint64_t inode);
  // Ends `log`, whose path holds other bytes now, and starts a log for those.
  LogFile& succeed(LogFile& log, const Chunk& chunk);
  // Stops reading a log. With kKeep, its path is not adopted again.
  enum class Path { kKeep, kForget };
  void pass_over(LogFile& log, Path path);
  void stop_keeping_rows();
  // With so many logs, it pays to pack each after it has been read.
  [[nodiscard]] bool is_crowded() const { return crowded_; }

  // Those that have segments. They last while the logs are left unchanged.
  [[nodiscard]] std::vector<LogView> views() const;
  // The verdict has its input and notes about unreadable logs, but no name.
  [[nodiscard]] Judgement judge(std::optional<WallTime> now,
                                std::optional<WallTime> last_output = {}) const;

  [[nodiscard]] std::deque<LogFile>& logs() { return logs_; }
  [[nodiscard]] const std::deque<LogFile>& logs() const { return logs_; }
  // Whatever holds rows must share this, since their layouts are in it.
  [[nodiscard]] const std::shared_ptr<const RunDecoders>& decoders() const { return decoders_; }

  bool over_limit = false;  // There are more files than can be followed.

 private:
  struct NamedLog {
    const LogFile* log;
    std::size_t family;  // As in LogView.
  };

  // Those that have segments. Sorting many is slow, so it is done again only when their names
  // change.
  [[nodiscard]] const std::vector<NamedLog>& by_name() const;
  LogFile& add(LogState state, const FoundLog& found);

  std::shared_ptr<const RunDecoders> decoders_;
  FileSystem& files_;
  Keep keep_;
  std::deque<LogFile> logs_;
  std::uint32_t next_number_ = 0;
  std::atomic<bool> crowded_ = false;
  boost::unordered_flat_map<std::pair<std::uint64_t, std::uint64_t>, LogFile*> by_file_;
  mutable std::vector<NamedLog> by_name_;
  mutable std::uint64_t names_sorted_ = 0;  // A hash of them.
};

}  // namespace nanwatch
