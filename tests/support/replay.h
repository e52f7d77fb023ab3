#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "decode/text/log_parser.h"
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
      : scratch_(parsers_and_rules->catalog()),
        logs_(std::make_unique<LogSet>(parsers_and_rules, files_, LogSet::Keep::kSummaries,
                                       std::vector<LogState>())) {}

  Replay& feed(const std::string& path, std::string_view bytes, ReadTime time = {}) {
    LogFile*& log = by_path_[path];
    if (log == nullptr) log = logs_->adopt({{.path = path}}).front();
    Chunk chunk{.bytes = bytes, .cursor = log->state.cursor};
    chunk.cursor.decoded += std::ssize(bytes);
    log->feed(chunk, scratch_, time);
    return *this;
  }

  // As SLURM does to the output of a job that it requeues.
  Replay& truncate(const std::string& path) {
    LogFile*& log = by_path_.at(path);
    log->finish(scratch_, {});
    log = &logs_->succeed(*log, {});
    return *this;
  }

  // Keeps only what a database would.
  void restart() {
    std::vector<LogState> saved;
    for (const LogFile& log : logs_->logs()) {
      saved.push_back(decode_snapshot(encode_snapshot(log.state)));
    }
    logs_ = std::make_unique<LogSet>(logs_->parsers_and_rules(), files_, LogSet::Keep::kSummaries,
                                     saved);
    for (LogFile& log : logs_->logs()) by_path_[log.path()] = &log;
  }

  [[nodiscard]] Verdict so_far(std::optional<WallTime> now = std::nullopt) const {
    return logs_->judge(now).verdict;
  }

  [[nodiscard]] Verdict finish() {
    for (LogFile& log : logs_->logs()) log.finish(scratch_, {});
    return so_far();
  }

 private:
  FileSystem files_;
  ParseScratch scratch_;
  std::unique_ptr<LogSet> logs_;
  std::map<std::string, LogFile*> by_path_;
};

}  // namespace nanwatch
