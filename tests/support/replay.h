#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "ingest/log_set.h"

namespace nanwatch {

inline std::shared_ptr<const ParsersAndRules> default_parsers_and_rules() {
  static const auto kBuiltIn = std::make_shared<const ParsersAndRules>(ParsersAndRules::Options{});
  return kBuiltIn;
}

// The pipeline from bytes to a verdict, without files: the caller chooses how the bytes arrive.
class Replay {
 public:
  explicit Replay(
      const std::shared_ptr<const ParsersAndRules>& parsers_and_rules = default_parsers_and_rules())
      : parsers_and_rules_(parsers_and_rules),
        logs_(std::make_unique<LogSet>(parsers_and_rules, files_, LogSet::Keep::kSummaries,
                                       std::vector<LogState>())) {}

  Replay& feed(const std::string& path, std::string_view bytes, ReadTime time = {}) {
    LogFile*& log = by_path_[path];
    if (log == nullptr) log = logs_->adopt({{.path = path}}).front();
    Chunk chunk{.bytes = bytes, .cursor = log->state.cursor};
    chunk.cursor.decoded += std::ssize(bytes);
    chunk.modified = modified_[path];
    if (!log->feed(chunk, time)) log->problem = LogFile::kNotALog;
    return *this;
  }

  // The modification time that the file's next bytes come with.
  Replay& touch(const std::string& path, WallTime modified) {
    modified_[path] = modified;
    return *this;
  }

  // As SLURM does to the output of a job that it requeues.
  Replay& truncate(const std::string& path) {
    LogFile*& log = by_path_.at(path);
    log->finish({});
    log = &logs_->succeed(*log, {});
    return *this;
  }

  // Keeps only what a database would.
  void restart() {
    std::vector<LogState> saved;
    for (LogFile& log : logs_->logs()) {
      saved.push_back(decode_snapshot(log.snapshot().bytes.whole()));
    }
    logs_ = std::make_unique<LogSet>(parsers_and_rules_, files_, LogSet::Keep::kSummaries, saved);
    for (LogFile& log : logs_->logs()) by_path_[log.path()] = &log;
  }

  // As a run with very many logs does.
  void pack() {
    for (LogFile& log : logs_->logs()) log.pack();
  }

  [[nodiscard]] const LogSet& logs() const { return *logs_; }

  [[nodiscard]] Verdict so_far(std::optional<WallTime> now = std::nullopt) const {
    return logs_->judge(now).verdict;
  }

  [[nodiscard]] Verdict finish() {
    for (LogFile& log : logs_->logs()) log.finish({});
    return so_far();
  }

 private:
  FileSystem files_;
  std::shared_ptr<const ParsersAndRules> parsers_and_rules_;
  std::unique_ptr<LogSet> logs_;
  std::map<std::string, LogFile*> by_path_;
  std::map<std::string, std::optional<WallTime>> modified_;
};

}  // namespace nanwatch
