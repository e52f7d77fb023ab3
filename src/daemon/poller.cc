#include "daemon/poller.h"

#include <algorithm>
#include <utility>

#include "daemon/job_evidence.h"
#include "ingest/old_logs.h"
#include "util/error.h"
#include "util/hash.h"
#include "util/log.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;
using Outcome = Chunk::Outcome;

constexpr std::size_t kLogsBeforeBackingOff = 256;
constexpr std::int64_t kFramesHeldBack = 2;
// Long enough for the next line of a burst, short enough not to hold up an alert.
constexpr auto kSettleAfter = 150ms;
constexpr auto kLateLook = 2s;

// Should two paths share a hash, one of their logs gets no events, but is still polled.
std::size_t hash_of_path(std::string_view folder, std::string_view name) {
  const std::hash<std::string_view> hash;
  return mixed_in(hash(folder), hash(name));
}

std::size_t hash_of_path(const std::string& path) {
  return hash_of_path(folder_of(path), std::string_view(path).substr(path.rfind('/') + 1));
}

// A little earlier, so that the loop wakes once for many files.
Clock::time_point on_grid(Clock::time_point due, Clock::duration spacing) {
  return due - due.time_since_epoch() % spacing;
}

std::vector<FoundLog> rotated_parts(const Chunk& chunk, const FoundLog& like) {
  std::vector<FoundLog> parts(chunk.rotated.size(), like);
  for (std::size_t at = 0; at < parts.size(); ++at) parts[at].path = chunk.rotated[at];
  return parts;
}

// Reads on, but not across the end of the old bytes, so that their last line is known.
Chunk read_to_job_start(Follower& follower, const Cursor& cursor, std::span<char> buffer,
                        std::int64_t old_bytes) {
  if (cursor.offset >= old_bytes || cursor.compressed) return follower.read(cursor, buffer);
  const auto left = static_cast<std::size_t>(old_bytes - cursor.offset) + cursor.tail_length;
  return follower.read(cursor, buffer.first(std::min(buffer.size(), left)));
}

}  // namespace

Poller::Poller(const RunSpec& spec, LogSet& logs, Services services)
    : spec_(spec), logs_(logs), services_(services) {
  if (spec.job && spec.job->started) watch_began_ = *spec.job->started;
  std::vector<LogFile*> known;
  for (LogFile& log : logs.logs()) {
    if (log.follower) known.push_back(&log);
  }
  watch(known);
  for (Watched& watched : watched_) watched.saved = true;
  known_unread_ = known.size();
}

Clock::time_point Poller::poll() {
  const auto now = Clock::now();
  while (!due_.empty() && due_.top().first <= now) {
    const auto [when, watched] = due_.top();
    due_.pop();
    if (watched->due != when) continue;
    watched->due.reset();
    if (const auto next = next_read(*watched); watched->notified && next > now) {
      schedule(*watched, next);
    } else {
      read(*watched);
    }
  }
  for (; !gathering_.empty() && gathering_.front().first <= now; gathering_.pop_front()) {
    gathering_.front().second->gathering = false;
    wake(*gathering_.front().second);
  }
  // Saved logs are read first: one of them may have been renamed to a path that looks new.
  const bool may_search =
      !searching_ && (known_unread_ == 0 || now > began_ + services_.settings.stuck_after);
  if (may_search && next_search_ <= now) look_for_logs();
  auto next = due_.empty() ? Clock::time_point::max() : due_.top().first;
  if (!gathering_.empty()) next = std::min(next, gathering_.front().first);
  return may_search && !searching_ ? std::min(next, next_search_) : next;
}

void Poller::on_event(const std::string& folder, const std::string& name,
                      FolderEvents::Change change) {
  if (change == FolderEvents::Change::kLost) {
    for (Watched& watched : watched_) {
      if (std::exchange(watched.notified, false)) wake(watched);
    }
    return;
  }
  if (const auto known = by_path_.find(hash_of_path(folder, name)); known != by_path_.end()) {
    Watched& watched = *known->second;
    watched.notified = change == FolderEvents::Change::kWritten;
    watched.notified ? on_write(watched) : wake(watched);
  }
  if (change == FolderEvents::Change::kEntries && folders_.contains(folder)) {
    next_search_ = std::min(next_search_, earliest_search_);
  }
}

void Poller::look_again() {
  looking_since_ = Clock::now();
  search_wanted_ = true;
  next_search_ = {};
  for (Watched& watched : watched_) {
    if (!watched.log->follower || watched.log->pipe) continue;
    watched.behind = true;
    behind_.insert(&watched);
    wake(watched);
  }
}

void Poller::finish() {
  for (const Watched& watched : watched_) watched.log->finish(read_time(watched));
  changed = true;
}

bool Poller::caught_up() const {
  const auto stuck_since = Clock::now() - services_.settings.stuck_after;
  if ((search_wanted_ || search_awaited_) && !(searching_ && search_started_ < stuck_since))
    return false;
  if (behind_.size() > ReadPool::kMostThreads) return false;
  const std::vector<std::string> stuck = behind_.empty()
                                             ? std::vector<std::string>()
                                             : services_.pool.stuck(services_.settings.stuck_after);
  return std::ranges::all_of(behind_, [&](const Watched* watched) {
    return std::ranges::count(stuck, watched->log->path()) > 0;
  });
}

WallTime Poller::seen_until() const {
  WallTime until = wall_now();
  for (const Watched& watched : watched_) {
    const LogState& state = watched.log->state;
    // A damaged archive stays unreadable, but hides no sign of life.
    const bool dead = state.cursor.compressed && !watched.log->problem.empty();
    if (watched.log->follower && !dead && !state.summary.latest_source.empty())
      until = std::min(until, watched.seen_at);
  }
  return until;
}

bool Poller::only_closed_pipes() const {
  return std::ranges::all_of(spec_.paths,
                             [](const std::string& path) { return path == kStandardInput; }) &&
         !watched_.empty() && !watched_.front().log->follower;
}

Duration Poller::delay() const {
  const DaemonSettings& settings = services_.settings;
  const Duration interval = watched_.size() > kLogsBeforeBackingOff
                                ? std::max(settings.poll_interval, settings.quiet_poll_interval)
                                : settings.poll_interval;
  return std::max(interval, services_.budget.time_for_every_log());
}

void Poller::watch(const std::vector<LogFile*>& logs) {
  const auto now = Clock::now();
  for (LogFile* log : logs) {
    Watched& watched = watched_.emplace_back(Watched{.log = log, .last_data = now});
    if (spec_.job && spec_.job->started && is_under(log->path(), spec_.job->outputs))
      watched.last_old_line = 0;
    log->appeared = searched_once_ || spec_.appeared;
    by_log_[log] = by_path_[hash_of_path(log->path())] = &watched;
    behind_.insert(&watched);
    if (log->network) services_.budget.add_log();
    if (log->pipe) log->follower->outlast_writers();
    schedule(watched, now);
  }
}

void Poller::schedule(Watched& watched, Clock::time_point when) {
  if (watched.due && *watched.due <= when) return;
  watched.due = when;
  due_.emplace(when, &watched);
}

// Any read that was scheduled stays so: taking it out of the queue would cost more than making it.
void Poller::wake(Watched& watched) {
  if (watched.reading) {
    watched.again = true;
  } else if (!watched.booked) {
    read(watched);
  }
}

void Poller::on_write(Watched& watched) {
  if (watched.gathering) return;
  const DaemonSettings& settings = services_.settings;
  const auto now = Clock::now();
  // A pipe's writer would have to wait too.
  if (watched_.size() <= settings.logs_before_gathering || watched.log->pipe ||
      now - watched.last_data > settings.gather_for)
    return wake(watched);
  watched.gathering = true;
  gathering_.emplace_back(
      on_grid(now + settings.gather_for, Clock::duration(settings.gather_for) / 25), &watched);
}

void Poller::read(Watched& watched) {
  const LogFile& log = *watched.log;
  if (watched.reading || !log.follower) return;
  if (log.network && !std::exchange(watched.booked, false)) {
    const Clock::time_point turn = services_.budget.book(CallBudget::kCallsPerRead);
    if (turn > Clock::now() + 20ms) {
      watched.booked = true;
      watched.due.reset();
      return schedule(watched, turn);
    }
  }
  watched.reading = true;
  watched.started = Clock::now();
  const bool in_old_lines = spec_.job && !log.pipe && watched.last_old_line == INT64_MAX;
  services_.pool.submit(
      log.path(),
      [this, &watched, follower = log.follower, cursor = log.state.cursor,
       files = services_.settings.files, old_logs = in_old_lines ? spec_.job->old_logs : nullptr,
       old_bytes = watched.old_bytes](std::span<char> buffer) mutable {
        Chunk chunk{.outcome = Outcome::kFailed, .cursor = cursor};
        try {
          if (old_logs && !old_bytes) old_bytes = old_logs->old_bytes(*files, cursor.path);
          chunk = read_to_job_start(*follower, cursor, buffer, old_logs ? *old_bytes : 0);
        } catch (const Error& problem) {
          chunk.problem = problem.what();
        }
        std::string bytes(chunk.bytes);
        const std::size_t size = bytes.size();
        return ReadPool::Result{[this, &watched, old_bytes, chunk = std::move(chunk),
                                 bytes = std::move(bytes)]() mutable {
                                  chunk.bytes = bytes;
                                  watched.old_bytes = old_bytes;
                                  take(watched, chunk);
                                },
                                size};
      });
}

void Poller::take(Watched& watched, const Chunk& chunk) {
  LogFile& log = *watched.log;
  watched.reading = false;
  if (std::exchange(watched.saved, false)) --known_unread_;
  const bool again = std::exchange(watched.again, false);
  const std::int64_t revision = log.state.summary.revision;
  if (chunk.outcome == Outcome::kRead) {
    if (LogFile* owner = logs_.claim(log, chunk.device, chunk.inode)) {
      Watched& other = *by_log_.at(owner);
      if (!owner->follower) {
        logs_.pass_over(log, LogSet::Path::kKeep);
        return reach_end(watched);
      }
      other.waiting.push_back(&watched);
      other.disputed_at = Clock::now();
      return wake(other);
    }
    if (!take_bytes(watched, chunk)) {
      note_problem(watched, std::string(LogFile::kNotALog), log.named);
      logs_.pass_over(log, LogSet::Path::kKeep);
    }
  } else if (chunk.outcome == Outcome::kRewritten || chunk.outcome == Outcome::kEnded) {
    log.finish(read_time(watched));
    log.follower.reset();
    if (chunk.outcome == Outcome::kRewritten) follow_successor(watched, chunk);
    changed = has_news = true;
  } else if (chunk.outcome != Outcome::kDoubtful) {
    note_problem(watched, chunk.reason(), chunk.outcome == Outcome::kFailed);
    if (chunk.outcome == Outcome::kMissing) {
      log.problem = chunk.reason();
      watched.seen_at = wall_now();
      watch(logs_.adopt(rotated_parts(chunk, {.network = log.network})));
    }
    if (log.pipe) logs_.pass_over(log, LogSet::Path::kKeep);
  }
  has_news = has_news || log.state.summary.revision != revision;

  if (watched.started >= watched.disputed_at) release_waiting(watched);
  const bool more = chunk.outcome == Outcome::kRead && chunk.more;
  const bool at_end =
      !more && chunk.outcome != Outcome::kDoubtful && watched.started >= looking_since_;
  // A pipe holds nothing old, and a busy one is never empty.
  if (at_end || log.pipe || !log.follower) reach_end(watched);
  if (more || again) {
    read(watched);
  } else if (log.follower) {
    schedule(watched, next_read(watched));
  }
}

void Poller::follow_successor(Watched& watched, const Chunk& chunk) {
  LogFile& log = *watched.log;
  watch({&logs_.succeed(log, chunk)});
  // It was emptied under our eyes, so even the same bytes as before are the job's.
  if (watched.last_old_line != INT64_MAX) watched_.back().old_bytes = 0;
  // As named paths, they are followed again when the next rotation puts a new copy there.
  // Until the first search, a saved log may be a named one.
  const bool named = log.named || !searched_once_;
  watch(logs_.adopt(rotated_parts(chunk, {.named = named, .network = log.network})));
}

void Poller::note_problem(Watched& watched, const std::string& problem, bool worth_a_word) {
  LogFile& log = *watched.log;
  if (!worth_a_word || log.problem == problem) return;
  log::warning("cannot read {}: {}", log.path(), problem);
  log.problem = problem;
  changed = true;
}

ReadTime Poller::read_time(const Watched& watched) const {
  return {wall_now(), watched.last_old_line, watch_began_, watched.unbroken_since,
          spec_.job && spec_.job->started};
}

bool Poller::take_bytes(Watched& watched, const Chunk& chunk) {
  LogFile& log = *watched.log;
  const auto now = Clock::now();
  const bool renamed = chunk.cursor.path != log.path();
  // The daemon was down or stopped, or the log could not be read.
  if (wall_now() - watched.seen_at > 2 * delay() + kLateLook) watched.unbroken_since = wall_now();
  if (renamed) watched.old_bytes.reset();  // That was about the file now at the old path.
  if (watched.last_old_line == INT64_MAX && watched.old_bytes &&
      log.state.cursor.offset >= *watched.old_bytes) {
    end_old_lines(watched);
  }
  const ReadTime time = read_time(watched);
  changed = changed || renamed || !chunk.bytes.empty() || !log.problem.empty();
  const std::string old_path = renamed ? log.path() : "";
  if (!log.feed(chunk, time)) return false;
  if (!chunk.more || log.pipe) watched.seen_at = *time.now;
  if (!chunk.bytes.empty()) {
    watched.last_data = now;
    if (watched.last_old_line != INT64_MAX) last_output_.add(log, chunk.bytes, *time.now);
    watched.holding = !chunk.more || log.pipe ? log.report().holding : true;
  } else if (watched.holding && now - watched.last_data >= kSettleAfter) {
    log.settle(time);
    watched.holding = false;
    changed = true;
  }
  if (logs_.is_crowded() && !chunk.more && !watched.holding) log.pack();
  if (!renamed) return true;
  by_path_[hash_of_path(log.path())] = &watched;
  std::vector<FoundLog> found = rotated_parts(chunk, {.network = log.network});
  if (log.named) found.push_back({.path = old_path, .named = true, .network = log.network});
  log.named = false;
  watch(logs_.adopt(found));
  next_search_ = std::min(next_search_, earliest_search_);
  return true;
}

void Poller::release_waiting(Watched& owner) {
  for (Watched* newcomer : std::exchange(owner.waiting, {})) {
    LogFile& log = *newcomer->log;
    if (!owner.log->follower || !owner.log->problem.empty()) {
      read(*newcomer);  // The inode was reused.
      continue;
    }
    // Either the owner has been renamed to this path, or the path is a link to its file. A path
    // that has changed hands again since is found anew by the next search.
    const bool is_link = owner.log->path() != log.path() && ++newcomer->disputes > 1;
    if (owner.log->path() != log.path() && !is_link) {
      read(*newcomer);
      continue;
    }
    logs_.pass_over(log, is_link ? LogSet::Path::kKeep : LogSet::Path::kForget);
    by_path_[hash_of_path(owner.log->path())] = &owner;
    reach_end(*newcomer);
  }
}

void Poller::end_old_lines(Watched& watched) {
  const DecodeReport& read = watched.log->report();
  watched.last_old_line = read.lines_ended + (read.in_line ? 1 : 0);
  watched.old_frames = read.input.lines;
}

void Poller::reach_end(Watched& watched) {
  const DecodeReport& read = watched.log->report();
  if (watched.last_old_line == INT64_MAX) {
    end_old_lines(watched);
  } else if (read.input.lines > watched.old_frames + kFramesHeldBack) {
    // A progress bar can be redrawn on that line for ever.
    watched.last_old_line = std::min(watched.last_old_line, read.lines_ended);
  }
  if (std::exchange(watched.behind, false)) behind_.erase(&watched);
}

Clock::time_point Poller::next_read(const Watched& watched) const {
  const DaemonSettings& settings = services_.settings;
  if (watched.holding && watched.log->problem.empty())
    return std::max(watched.last_data, watched.started) + kSettleAfter;
  Clock::duration interval = settings.poll_interval;
  if (watched_.size() > kLogsBeforeBackingOff) {
    const Clock::duration rest =
        watched.notified ? Clock::duration::max() : (watched.started - watched.last_data) / 2;
    interval = std::max(interval, std::min<Clock::duration>(rest, settings.quiet_poll_interval));
  }
  return on_grid(watched.started + interval, Clock::duration(settings.poll_interval) / 4);
}

void Poller::look_for_logs() {
  searching_ = true;
  search_started_ = Clock::now();
  search_awaited_ = std::exchange(search_wanted_, false);
  next_search_ = Clock::time_point::max();
  services_.pool.submit(
      spec_.paths.front(), [this, files = services_.settings.files, spec = spec_](std::span<char>) {
        const auto started = Clock::now();
        Discovery found = discover_logs(spec, *files);
        const auto cost = std::chrono::ceil<Duration>(Clock::now() - started);
        return ReadPool::Result{
            [this, found = std::move(found), cost] { take_discovery(found, cost); }};
      });
}

void Poller::take_discovery(const Discovery& found, Duration cost) {
  const DaemonSettings& settings = services_.settings;
  watch(logs_.adopt(found.logs));
  if (std::exchange(missing_, found.missing) != found.missing) changed = true;
  // A job makes its folders after it has started.
  if (!searched_once_ && !spec_.job) {
    for (const std::string& path : missing_)
      log::info("waiting for {}, which does not exist", path);
  }
  searched_once_ = true;
  bool new_folder = false;
  for (const std::string& folder : found.folders) {
    new_folder = folders_.insert(folder).second || new_folder;
    if (services_.events != nullptr && found.network_calls == 0) services_.events->watch(folder);
  }
  if (std::exchange(logs_.over_limit, found.over_limit) != found.over_limit) changed = true;
  std::vector<std::string> problems = found.problems;
  if (found.over_limit)
    problems.push_back(fmt::format("only the first {} possible logs are followed", kMaxLogFiles));
  for (const std::string& problem : problems) {
    if (reported_.insert(problem).second) log::warning("{}", problem);
  }
  searching_ = search_awaited_ = false;
  earliest_search_ =
      std::max(services_.budget.pay_for(found.network_calls), Clock::now() + 10 * cost);
  const bool asked_meanwhile = next_search_ != Clock::time_point::max();
  const Duration pause =
      std::max(settings.poll_interval, std::min(300 * cost, settings.quiet_poll_interval));
  // A log made between this search and the folder's watch gave no event.
  next_search_ = search_wanted_ ? Clock::now()
                 : asked_meanwhile || new_folder
                     ? earliest_search_
                     : std::max(earliest_search_, search_started_ + pause);
}

}  // namespace nanwatch
