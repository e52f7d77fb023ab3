#include "ingest/log_set.h"

#include <fmt/core.h>

#include <unordered_map>

#include "util/text.h"

namespace nanwatch {

LogSet::LogSet(std::shared_ptr<const ParsersAndRules> parsers_and_rules, FileSystem& files,
               Keep keep, std::vector<LogState> saved)
    : parsers_and_rules_(std::move(parsers_and_rules)), files_(files), keep_(keep) {
  std::map<std::string, bool> on_network;
  for (LogState& state : saved) {
    next_number_ = std::max(next_number_, state.number + 1);
    const auto [folder, added] = on_network.try_emplace(folder_of(state.cursor.path));
    if (added) folder->second = files_.is_network(folder->first);
    add(std::move(state), {.network = folder->second});
  }
}

std::vector<LogFile*> LogSet::adopt(const std::vector<FoundLog>& found) {
  std::unordered_map<std::string_view, LogFile*> taken(logs_.size());
  for (LogFile& log : logs_) {
    if (!log.state.closed || (log.pipe && !log.state.rewritten)) taken.emplace(log.path(), &log);
  }
  std::vector<LogFile*> added;
  for (const FoundLog& log : found) {
    if (const auto known = taken.find(log.path); known != taken.end()) {
      known->second->named = known->second->named || log.named;
    } else {
      added.push_back(&add({.number = next_number_++, .cursor = {.path = log.path}}, log));
    }
  }
  return added;
}

LogFile* LogSet::claim(LogFile& log, std::uint64_t device, std::uint64_t inode) {
  if (log.pipe) return nullptr;
  LogFile*& owner = by_file_[{device, inode}];
  const bool taken = owner != nullptr && owner != &log && !owner->state.closed &&
                     owner->problem.empty() &&
                     (owner->state.cursor.inode == inode || owner->state.cursor.inode == 0);
  if (taken && log.state.cursor.decoded == 0) return owner;
  owner = &log;
  return nullptr;
}

LogFile& LogSet::succeed(LogFile& log, const Chunk& chunk) {
  log.state.closed = log.state.rewritten = log.unsaved = true;
  log.follower.reset();
  LogState state{.number = next_number_++, .cursor = {.path = log.path(), .inode = chunk.inode}};
  // SLURM truncates the output of a job that it requeues. Another inode is more likely a rotation
  // whose old file was moved out of sight, and then the steps tell whether the launch goes on.
  state.summary.follows_truncation = chunk.inode == log.state.cursor.inode;
  LogFile& successor = add(std::move(state), {.named = log.named, .network = log.network});
  successor.unsaved = true;  // Even while it is empty, or a restart would forget the truncation.
  return successor;
}

void LogSet::pass_over(LogFile& log, Path path) {
  log.follower.reset();
  log.unsaved = false;
  log.state.closed = path == Path::kForget;
}

LogFile& LogSet::add(LogState state, const FoundLog& found) {
  using Medium = Follower::Medium;
  const Medium medium = found.pipe      ? Medium::kPipe
                        : found.network ? Medium::kNetwork
                                        : Medium::kLocal;
  auto follower = state.closed ? nullptr : std::make_shared<Follower>(files_, medium);
  // A pipe cannot be picked up again, so it is saved as closed from the start.
  state.closed = state.closed || found.pipe;
  LogFile& log = logs_.emplace_back(std::move(state), *parsers_and_rules_, std::move(follower),
                                    keep_ == Keep::kRowsToo);
  log.named = found.named;
  log.pipe = found.pipe;
  log.network = found.network;
  return log;
}

Judgement LogSet::judge(std::optional<WallTime> now) const {
  std::vector<LogView> views;
  views.reserve(logs_.size());
  for (const LogFile& log : logs_) {
    if (!log.state.summary.segments.empty()) views.push_back(log.view());
  }
  Judgement judgement = nanwatch::judge(views, *parsers_and_rules_, now);
  add_input_counts(judgement.verdict);
  return judgement;
}

void LogSet::add_input_counts(Verdict& verdict) const {
  InputCounts& input = verdict.input;
  const LogFile* example = nullptr;
  const LogFile* unreadable = nullptr;
  const auto merit = [](const LogFile& log) {
    return std::pair(log.state.parser.example.text.find("oss") != std::string::npos,
                     log.state.parser.input.lines);
  };
  for (const LogFile& log : logs_) {
    input += log.state.parser.input;
    input.files += log.state.cursor.decoded > 0 ? 1 : 0;
    input.over_limit_lines += log.state.summary.over_limit;
    input.truncations += log.state.summary.follows_truncation ? 1 : 0;
    if (!log.problem.empty() &&
        log.problem != Chunk{.outcome = Chunk::Outcome::kMissing}.reason()) {
      ++input.unreadable_files;
      if (unreadable == nullptr || log.path() < unreadable->path()) unreadable = &log;
    }
    if (!log.state.parser.example.text.empty() &&
        (example == nullptr || merit(log) > merit(*example)))
      example = &log;
  }
  if (example != nullptr) {
    const HeldText& line = example->state.parser.example;
    verdict.unrecognised_example = fmt::format("{}:{}: {}", example->path(), line.line, line.text);
  }
  const auto warn = [&](std::string summary) {
    verdict.latest().findings.push_back(
        {.rule = "input", .severity = Severity::kWarning, .summary = std::move(summary)});
  };
  if (unreadable != nullptr) {
    const std::int64_t others = input.unreadable_files - 1;
    warn(fmt::format("{} could not be read to its end: {}{}", unreadable->path(),
                     unreadable->problem,
                     others > 0 ? fmt::format("; nor could {}", counted(others, "other")) : ""));
  }
  if (input.cut_lines > 0) {
    warn(fmt::format("{} cut at the limit of {} KiB", counted(input.cut_lines, "line"),
                     kMaxLineBytes / 1024));
  }
  if (input.over_limit_lines > 0) {
    warn(fmt::format(
        "{} went past the limits on ranks, segments or metric names, and lost some of those",
        counted(input.over_limit_lines, "line")));
  }
}

}  // namespace nanwatch
