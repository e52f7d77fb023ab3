#include "ingest/log_set.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "detect/verdict/by_validation.h"
#include "ingest/input_findings.h"
#include "util/hash.h"

namespace nanwatch {
namespace {

constexpr std::size_t kLogsInACrowd = 32768;

// For each log that was truncated, where its file is now. Rotation may have renamed that since, and
// the log belongs before all that was written to it later.
std::unordered_map<const LogFile*, std::string_view> paths_after_truncation(
    const std::deque<LogFile>& logs) {
  std::unordered_map<const LogFile*, std::string_view> paths;
  std::unordered_map<std::uint64_t, std::string_view> successors;  // By inode.
  std::vector<const LogFile*> newest_first;
  for (const LogFile& log : logs) {
    if (log.state.rewritten || log.state.summary.follows_truncation) newest_first.push_back(&log);
  }
  std::ranges::sort(newest_first, std::greater(),
                    [](const LogFile* log) { return log->state.number; });
  for (const LogFile* log : newest_first) {
    std::string_view path = log->path();
    const auto successor = successors.find(log->state.cursor.inode);
    if (log->state.rewritten && successor != successors.end() &&
        unrotated_name(successor->second) == unrotated_name(path)) {
      path = paths[log] = successor->second;
    }
    if (log->state.summary.follows_truncation) successors[log->state.cursor.inode] = path;
  }
  return paths;
}

std::optional<WallTime> last_written(const std::deque<LogFile>& logs) {
  std::pair<bool, std::optional<WallTime>> latest;
  for (const LogFile& log : logs)
    latest = std::max(latest, {!log.state.summary.latest_source.empty(), log.state.modified});
  return latest.second;
}

}  // namespace

LogSet::LogSet(std::shared_ptr<const ParsersAndRules> parsers_and_rules, FileSystem& files,
               Keep keep, std::vector<LogState> saved)
    : decoders_(std::make_shared<const RunDecoders>(std::move(parsers_and_rules))),
      files_(files),
      keep_(keep) {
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

void LogSet::stop_keeping_rows() {
  keep_ = Keep::kSummaries;
  for (LogFile& log : logs_) log.stop_keeping_rows();
}

LogFile& LogSet::add(LogState state, const FoundLog& found) {
  using Medium = Follower::Medium;
  const Medium medium = found.pipe      ? Medium::kPipe
                        : found.network ? Medium::kNetwork
                                        : Medium::kLocal;
  auto follower = state.closed ? nullptr : std::make_shared<Follower>(files_, medium);
  // A pipe cannot be picked up again, so it is saved as closed from the start.
  state.closed = state.closed || found.pipe;
  LogFile& log = logs_.emplace_back(std::move(state), *decoders_, std::move(follower),
                                    keep_ == Keep::kRowsToo);
  log.named = found.named;
  log.pipe = found.pipe;
  log.network = found.network;
  crowded_ = logs_.size() > kLogsInACrowd;
  if (crowded_) log.pack();
  return log;
}

const std::vector<LogSet::NamedLog>& LogSet::by_name() const {
  const auto moved = paths_after_truncation(logs_);
  const auto path_of = [&](const LogFile* log) {
    const auto found = moved.find(log);
    return found == moved.end() ? std::string_view(log->path()) : found->second;
  };
  std::vector<const LogFile*> logs;
  std::uint64_t names = 0;
  for (const LogFile& log : logs_) {
    if (log.state.summary.segments.empty()) continue;
    logs.push_back(&log);
    names = mixed_in(names + log.state.number, std::hash<std::string_view>()(path_of(&log)));
  }
  if (std::exchange(names_sorted_, names) == names) return by_name_;
  std::ranges::sort(logs, [&](const LogFile* a, const LogFile* b) {
    return path_of(a) == path_of(b) ? a->state.number < b->state.number
                                    : written_before(path_of(a), path_of(b));
  });
  by_name_.clear();
  for (const LogFile* log : logs) {
    const bool same_family = !by_name_.empty() && unrotated_name(by_name_.back().log->path()) ==
                                                      unrotated_name(log->path());
    by_name_.push_back({log, same_family ? by_name_.back().family : by_name_.size()});
  }
  return by_name_;
}

std::vector<LogView> LogSet::views() const {
  const std::vector<NamedLog>& logs = by_name();
  std::vector<LogView> views;
  views.reserve(logs.size());
  for (const auto& [log, family] : logs) {
    const LogState& state = log->state;
    views.push_back({state.number, log->path(), &state.summary, log->report().tasks_are_nodes,
                     state.rewritten, views.size(), family, state.modified,
                     &state.of_validation.or_default(), log->report().lines_ended});
  }
  // Compressing an old log can touch it, so a family's names say more of its order than its times.
  for (const LogView& view : views)
    views[view.family].modified = std::max(views[view.family].modified, view.modified);
  for (LogView& view : views) view.modified = views[view.family].modified;
  return views;
}

Judgement LogSet::judge(std::optional<WallTime> now, std::optional<WallTime> last_output) const {
  const bool all_read = !over_limit && std::ranges::none_of(logs_, [](const LogFile& log) {
    return is_unreadable(log) || log.state.summary.over_limit > 0;
  });
  const std::vector<LogView> logs = views();
  const RuleBook& rule_book = decoders_->parsers_and_rules().rule_book();
  const Circumstances given{now, all_read, last_output};
  Judgement judgement = nanwatch::judge(logs, rule_book, given);
  if (judgement.verdict.latest().status == Status::kUnknown) {
    if (auto other = judge_by_validation(logs, rule_book, given)) judgement = std::move(*other);
  }
  add_input_findings(*this, judgement.verdict);
  judgement.verdict.last_written = last_written(logs_);
  return judgement;
}

}  // namespace nanwatch
