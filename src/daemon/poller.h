#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <chrono>
#include <deque>
#include <functional>
#include <queue>
#include <set>

#include "daemon/call_budget.h"
#include "daemon/folder_events.h"
#include "daemon/last_output.h"
#include "daemon/read_pool.h"
#include "daemon/settings.h"
#include "ingest/log_set.h"
#include "ingest/run_spec.h"

namespace nanwatch {

// Keeps one run's logs read: it finds them, decides when to look at each, and feeds them what the
// pool's workers bring. Use it from the loop's thread only.
class Poller {
 public:
  struct Services {
    const DaemonSettings& settings;
    ReadPool& pool;
    CallBudget& budget;
    FolderEvents* events;  // May be null.
  };

  Poller(const RunSpec& spec, LogSet& logs, Services services);

  // Starts the reads that are due, and returns when the next one is.
  Clock::time_point poll();
  void on_event(const std::string& folder, const std::string& name, FolderEvents::Change change);
  // Looks at every path and log once more; caught_up() is false until that is done.
  void look_again();
  // Takes last lines that have no newline.
  void finish();

  // Every log has been read to its end, is unreadable or is stuck.
  [[nodiscard]] bool caught_up() const;
  // Up to when the logs with records are known to have been silent.
  [[nodiscard]] WallTime seen_until() const;
  // What is written from then on is live: the start of the job under `run`, or else our own.
  [[nodiscard]] WallTime watch_began() const { return watch_began_; }
  [[nodiscard]] const LastOutput& last_output() const { return last_output_; }
  [[nodiscard]] const std::vector<std::string>& missing() const { return missing_; }
  [[nodiscard]] bool only_closed_pipes() const;
  [[nodiscard]] Duration delay() const;
  [[nodiscard]] bool over_limit() const { return logs_.over_limit; }

  // Set here, and cleared by the owner.
  bool changed = false;
  bool has_news = false;

 private:
  struct Watched {
    LogFile* log = nullptr;
    std::optional<Clock::time_point> due;
    Clock::time_point started;
    Clock::time_point last_data;
    Clock::time_point disputed_at;
    WallTime seen_at;
    WallTime unbroken_since;                 // As in ReadTime.
    std::int64_t last_old_line = INT64_MAX;  // As in ReadTime.
    std::int64_t old_frames = 0;  // Lines and redrawn frames, when it was first read to its end.
    std::optional<std::int64_t> old_bytes;  // As OldLogs says, once it has been asked.
    bool reading = false;
    bool again = false;      // An event came during the read.
    bool notified = false;   // inotify has reported a write to it, so polls can be rare.
    bool gathering = false;  // It is in `gathering_`.
    bool booked = false;     // Its next read has its place in the budget.
    bool behind = true;      // Not read to its end since look_again(), or ever.
    bool holding = false;    // Its parser waits for a line that may not come.
    bool saved = false;      // From the database, and not looked at yet.
    int disputes = 0;
    std::vector<Watched*> waiting;  // New paths at its file, until it is clear whose that is.
  };
  using Due = std::pair<Clock::time_point, Watched*>;

  void watch(const std::vector<LogFile*>& logs);
  void schedule(Watched& watched, Clock::time_point when);
  void wake(Watched& watched);
  void on_write(Watched& watched);
  void read(Watched& watched);
  void take(Watched& watched, const Chunk& chunk);
  [[nodiscard]] bool take_bytes(Watched& watched, const Chunk& chunk);
  void note_problem(Watched& watched, const std::string& problem, bool worth_a_word);
  [[nodiscard]] ReadTime read_time(const Watched& watched) const;
  void release_waiting(Watched& owner);
  static void end_old_lines(Watched& watched);
  void follow_successor(Watched& watched, const Chunk& chunk);
  void reach_end(Watched& watched);
  void look_for_logs();
  void take_discovery(const Discovery& found, Duration cost);
  [[nodiscard]] Clock::time_point next_read(const Watched& watched) const;

  const RunSpec& spec_;
  LogSet& logs_;
  Services services_;
  std::deque<Watched> watched_;
  boost::unordered_flat_map<const LogFile*, Watched*> by_log_;
  boost::unordered_flat_map<std::size_t, Watched*> by_path_;  // By its hash.
  std::priority_queue<Due, std::vector<Due>, std::greater<>> due_;
  std::deque<Due> gathering_;  // Written to, and left for more lines to come. In order.
  std::set<Watched*> behind_;
  std::set<std::string> folders_;
  std::set<std::string> reported_;
  std::vector<std::string> missing_;  // Paths that name nothing.
  std::size_t known_unread_ = 0;      // Saved logs that have not been looked at yet.
  Clock::time_point began_ = Clock::now();
  WallTime watch_began_ = wall_now();
  LastOutput last_output_;
  Clock::time_point looking_since_;  // An earlier read does not show that a log is at its end.
  Clock::time_point next_search_;
  Clock::time_point earliest_search_;
  Clock::time_point search_started_;
  bool searching_ = false;
  bool searched_once_ = false;
  bool search_wanted_ = true;  // caught_up() waits for one that starts from now on.
  bool search_awaited_ = false;
};

}  // namespace nanwatch
