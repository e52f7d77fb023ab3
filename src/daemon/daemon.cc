#include "daemon/daemon.h"

#include <malloc.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <deque>
#include <map>
#include <mutex>
#include <set>

#include "daemon/agenda.h"
#include "daemon/run_family.h"
#include "daemon/watched_run.h"
#include "util/log.h"

namespace nanwatch {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;

constexpr std::size_t kMostRuns = 4096;
constexpr auto kEventPause = 5ms;
constexpr auto kPruneEvery = 10min;
// A status holds every run, so with many runs it is published less often.
constexpr std::size_t kRunsPublishedAtOnce = 64;
constexpr auto kPublishPause = 4ms;

// A verdict on 100,000 ranks makes and drops lists of many MiB. Left to itself, glibc comes to take
// those from the heap, where they leave holes. It would also keep what a search for logs has freed,
// for each thread that ever made one.
void keep_the_heap_small() {
  constexpr int kLarge = 6 << 20;
  ::mallopt(M_MMAP_THRESHOLD, kLarge);
  ::mallopt(M_TRIM_THRESHOLD, 4 * kLarge);
  ::mallopt(M_ARENA_MAX, 1);
}

}  // namespace

class Daemon::Loop {
 public:
  explicit Loop(DaemonSettings given)
      : settings(std::move(given)),
        store(settings.database, *settings.files),
        names_(store.runs()),
        budget_(settings.network_calls_per_second),
        pool_([this] { post([this] { pool_.deliver(); }); }) {
    keep_the_heap_small();
    if (settings.use_inotify) inotify_.emplace();
  }
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop() { event_stream_.release(); }

  void add_family(std::string label, RunFamily::Search search) {
    families.emplace_back(
        std::move(label), std::move(search),
        RunFamily::Owner{.add_run = std::bind_front(&Loop::add_run, this),
                         .extend_run =
                             [this](const std::string& name, const RunSpec& more) {
                               change_run(name, [&](WatchedRun& run) { run.extend(more); });
                             },
                         .budget = budget_});
  }

  std::string add_run(RunSpec spec) {
    if (runs_.size() >= kMostRuns) {
      ++runs_refused_;
      throw Error("the limit of {} runs is reached", kMostRuns);
    }
    const StoredRun stored = names_.choose(spec.name, spec.paths, spec.name_is_guess);
    if (by_name_.contains(stored.name))
      throw Error("two runs are named '{}'\n  fix: rename one", stored.name);
    const std::size_t index = runs_.size();
    auto inbox = std::make_unique<Inbox>(*this, index);
    runs_.push_back(
        std::make_unique<WatchedRun>(std::move(spec), stored, store,
                                     Poller::Services{settings, inbox->pool, budget_,
                                                      inbox->events ? &*inbox->events : nullptr}));
    inboxes_.push_back(std::move(inbox));
    by_name_.emplace(stored.name, index);
    agenda_.add_now(index);
    publish_soon();
    return stored.name;
  }

  void run() {
    await_signal();
    await_events();
    turn();
    io_.run();
    publish();
    for (const auto& run : runs_) {
      run->judge();
      for (bool more = true; more;) more = run->save();
    }
    const auto left =
        std::max<Duration>(2s, std::chrono::ceil<Duration>(*deadline_ - Clock::now()));
    if (!store.wait(0, left, Store::OnFailure::kGiveUp)) {
      log::warning("some records are not stored; the next start will read them again");
    }
  }

  void post(std::function<void()> work) {
    asio::post(io_, [this, work = std::move(work)] {
      work();
      turn();
    });
  }

  void begin_exit(Duration within, bool job_ended) {
    const auto now = Clock::now();
    deadline_ = std::min(deadline_.value_or(Clock::time_point::max()), now + within);
    drain_until_ = std::min(drain_until_, now + within / 2);
    if (phase_ == Phase::kWatching) {
      phase_ = Phase::kDraining;
      job_ended_ = job_ended;
      for (const auto& run : runs_) run->poller().look_again();
      attend_to_all();
    }
  }

  void give_up_database() {
    store.delete_database();
    for (const auto& run : runs_) run->stop_keeping_rows();
    unsaved_.clear();
  }

  // Does nothing when there is no such run.
  void change_run(const std::string& run, const std::function<void(WatchedRun&)>& change) {
    const auto found = by_name_.find(run);
    if (found == by_name_.end()) return;
    change(*runs_[found->second]);
    agenda_.add_now(found->second);
  }

  [[nodiscard]] std::shared_ptr<const DaemonStatus> status() const {
    const std::scoped_lock lock(status_mutex_);
    return status_;
  }

  DaemonSettings settings;
  Store store;
  std::vector<std::unique_ptr<Reaction>> reactions;
  std::deque<RunFamily> families;

 private:
  enum class Phase { kWatching, kDraining, kWindingDown };

  // What comes in for one run, from the read threads or from inotify, puts it on the agenda.
  struct Inbox {
    Inbox(Loop& loop, std::size_t run)
        : pool(loop.pool_, [&loop, run] { loop.agenda_.add_now(run); }) {
      if (!loop.inotify_) return;
      events.emplace(*loop.inotify_, [&loop, run](const auto&... event) {
        loop.runs_[run]->poller().on_event(event...);
        loop.agenda_.add_now(run);
      });
    }

    ReadPool pool;
    std::optional<FolderEvents> events;
  };

  void attend_to_all() {
    for (std::size_t run = 0; run < runs_.size(); ++run) agenda_.add_now(run);
  }

  // Reads and judges the runs that are due, and returns those that have a new verdict.
  std::vector<std::size_t> attend(Clock::time_point now, bool drained, bool saving) {
    if (saving) {
      for (const std::size_t run : unsaved_) agenda_.add_now(run);
    }
    std::vector<std::size_t> judged;
    for (const std::size_t index : agenda_.take_due(now)) {
      WatchedRun& run = *runs_[index];
      if (phase_ != Phase::kWindingDown) agenda_.add(index, run.poller().poll());
      // Rows are placed in their attempts as they are stored, which takes a verdict on them.
      if (drained || run.next_judgement() <= now || (saving && run.has_rows_to_place())) {
        run.judge();
        judged.push_back(index);
      }
      agenda_.add(index, run.next_judgement());
      if (store.has_database()) unsaved_.insert(index);
    }
    return judged;
  }

  void tell_reactions(std::size_t run) {
    for (const auto& reaction : reactions) reaction->update(runs_[run]->status());
  }

  // Does all that is due, and sets the timer for the next thing.
  void turn() {
    if (io_.stopped()) return;
    const auto now = Clock::now();
    const bool tick = now >= next_tick_;
    if (tick) next_tick_ = now + (phase_ == Phase::kWatching ? 1000ms : 50ms);
    if (tick && phase_ == Phase::kWatching) {
      for (RunFamily& family : families) family.search(pool_);
    }
    const bool drained = advance_exit();

    if (tick || drained) attend_to_all();
    const bool saving = store.has_database() && may_save(now);
    const std::vector<std::size_t> judged = attend(now, drained, saving);
    if (tick || !judged.empty() || unpublished_) publish_soon();
    if (tick) {
      for (std::size_t run = 0; run < runs_.size(); ++run) tell_reactions(run);
    } else {
      for (const std::size_t run : judged) tell_reactions(run);
    }
    if (drained) {
      for (const auto& reaction : reactions) reaction->wind_down();
    }
    if (saving) save(now);
    bound_memory(now);

    auto next = std::min(next_tick_, agenda_.next());
    if (phase_ == Phase::kWindingDown && !drained && judged.empty() && next > now + 10ms &&
        std::ranges::none_of(reactions, &Reaction::busy)) {
      io_.stop();
    }
    if (deadline_ && now >= *deadline_) io_.stop();
    if (unpublished_) next = std::min(next, next_publish_);
    if (pool_.tend()) next = std::min(next, now + 60ms);
    if (next < timer_.expiry() || timer_.expiry() <= now) {
      timer_.expires_at(next);
      timer_.async_wait([this](const auto& cancelled) {
        if (!cancelled) turn();
      });
    }
  }

  // Returns true once, when the logs have been read for the last time.
  bool advance_exit() {
    const auto all = [this](auto holds) {
      return std::ranges::all_of(runs_, [&](const auto& run) { return (run->poller().*holds)(); });
    };
    if (phase_ == Phase::kWatching && families.empty() && !runs_.empty() &&
        all(&Poller::only_closed_pipes)) {
      begin_exit(settings.job_end_deadline, true);
    }
    if (phase_ != Phase::kDraining || (Clock::now() < drain_until_ && !all(&Poller::caught_up)))
      return false;
    phase_ = Phase::kWindingDown;
    if (job_ended_) {
      for (const auto& run : runs_) run->end();
    }
    return true;
  }

  // A commit dirties a page for each rank, so with many ranks commits are spaced by their cost.
  bool may_save(Clock::time_point now) {
    if (store.jobs_waiting() > 0) return false;
    const auto pause = std::clamp<Clock::duration>(16 * store.last_job_time(), 200ms, 20s);
    return now >= saved_at_ + pause || bytes_held_ > settings.unstored_bytes / 3 * 2;
  }

  // A run may have gone on while no daemon was watching.
  [[nodiscard]] bool knows_what_is_idle() const {
    return std::ranges::all_of(families, &RunFamily::searched) &&
           std::ranges::all_of(runs_, [](const auto& run) { return run->status().caught_up; });
  }

  void save(Clock::time_point now) {
    for (const std::size_t run : std::exchange(unsaved_, {})) runs_[run]->save();
    if (store.jobs_waiting() > 0) saved_at_ = now;
    if (settings.retention && now >= next_prune_ && knows_what_is_idle()) {
      next_prune_ = now + kPruneEvery;
      store.submit([cutoff = wall_now() - *settings.retention](Database& database) {
        for (bool more = true; more;) database.transaction([&] { more = database.prune(cutoff); });
      });
    }
    bytes_held_ = 0;
  }

  void bound_memory(Clock::time_point now) {
    if (!store.has_database() || now < next_memory_check_) return;
    const auto began = Clock::now();
    bytes_held_ = 0;
    for (const auto& run : runs_) bytes_held_ += run->saver().bytes_held();
    next_memory_check_ =
        now + std::clamp<Clock::duration>(400 * (Clock::now() - began), 50ms, 500ms);
    if (bytes_held_ <= settings.unstored_bytes) return;
    for (const auto& run : runs_) run->saver().drop_rows();
  }

  void publish_soon() {
    unpublished_ = true;
    if (Clock::now() >= next_publish_) publish();
  }

  void publish() {
    unpublished_ = false;
    next_publish_ =
        Clock::now() + kPublishPause * static_cast<int>(runs_.size() / kRunsPublishedAtOnce);
    auto status = std::make_shared<DaemonStatus>();
    status->finds_runs = !families.empty();
    for (const RunFamily& family : families)
      std::ranges::copy(family.missing(), std::back_inserter(status->missing));
    Health& health = status->health;
    for (const auto& run : runs_) {
      status->runs.push_back(run->status());
      health.unstored_records += run->saver().unstored_records();
      health.lost_records += run->saver().lost_records();
      health.poll_delay = std::max(health.poll_delay, run->poller().delay());
      if (run->poller().over_limit()) {
        health.limits_reached.push_back(
            fmt::format("{} has more than {} possible logs, and the rest are not read",
                        run->status().name, kMaxLogFiles));
      }
    }
    if (runs_refused_ > 0) {
      health.limits_reached.push_back(
          fmt::format("the limit of {} runs is reached, and {} not watched", kMostRuns,
                      runs_refused_ == 1 ? "1 is" : fmt::format("{} are", runs_refused_)));
    }
    store.report(health);
    health.stuck_files = pool_.stuck(settings.stuck_after);
    for (const auto& reaction : reactions) reaction->report(health);
    const std::scoped_lock lock(status_mutex_);
    status_ = std::move(status);
  }

  void await_signal() {
    signals_.async_wait([this](const auto& cancelled, int /*signal*/) {
      if (cancelled) return;
      begin_exit(settings.signal_deadline, false);
      await_signal();
      turn();
    });
  }

  void await_events() {
    if (!inotify_ || inotify_->fd() < 0) return;
    event_stream_.assign(inotify_->fd());
    event_stream_.async_wait(
        asio::posix::stream_descriptor::wait_read, [this](const auto& cancelled) {
          if (cancelled || phase_ == Phase::kWindingDown) return;
          // A job that writes without pause must not keep the loop from everything else. While the
          // loop has the descriptor, each write wakes it, even with nothing waiting.
          event_stream_.release();
          inotify_->drain();
          turn();
          event_pause_.expires_after(kEventPause);
          event_pause_.async_wait([this](const auto& /*cancelled*/) { await_events(); });
        });
  }

  asio::io_context io_{1};
  asio::steady_timer timer_{io_};
  asio::steady_timer event_pause_{io_};
  asio::signal_set signals_{io_, SIGTERM, SIGINT};
  std::optional<Inotify> inotify_;
  asio::posix::stream_descriptor event_stream_{io_};  // It only borrows the descriptor.
  RunNames names_;
  CallBudget budget_;
  std::vector<std::unique_ptr<Inbox>> inboxes_;
  std::vector<std::unique_ptr<WatchedRun>> runs_;
  ReadPool pool_;  // After the runs, so that nothing is delivered to one that is gone.

  std::map<std::string, std::size_t> by_name_;
  Agenda agenda_;
  std::set<std::size_t> unsaved_;  // The runs that were attended to since the last save.
  std::size_t runs_refused_ = 0;
  bool unpublished_ = false;
  Clock::time_point next_publish_;

  Phase phase_ = Phase::kWatching;
  bool job_ended_ = false;
  std::optional<Clock::time_point> deadline_;
  Clock::time_point drain_until_ = Clock::time_point::max();
  Clock::time_point next_tick_;
  Clock::time_point saved_at_;
  Clock::time_point next_prune_;
  Clock::time_point next_memory_check_;
  std::size_t bytes_held_ = 0;

  mutable std::mutex status_mutex_;
  std::shared_ptr<const DaemonStatus> status_ = std::make_shared<DaemonStatus>();
};

Daemon::Daemon(DaemonSettings settings) : loop_(std::make_unique<Loop>(std::move(settings))) {}

Daemon::~Daemon() {
  // Their threads may call the daemon until they are gone.
  while (!loop_->reactions.empty()) loop_->reactions.pop_back();
}

void Daemon::add_run(RunSpec spec) { loop_->add_run(std::move(spec)); }

void Daemon::add_runs_matching(std::string folder_glob, RunSpec model) {
  auto search = RunFamily::in_folders(folder_glob, std::move(model), loop_->settings.files);
  loop_->add_family(std::move(folder_glob), std::move(search));
}

void Daemon::add_each_run(const RunSpec& model) {
  loop_->add_family(model.paths.front(), RunFamily::each_under(model, loop_->settings.files));
}

void Daemon::add_reaction(std::unique_ptr<Reaction> reaction) {
  loop_->reactions.push_back(std::move(reaction));
}

void Daemon::run() { loop_->run(); }

KeyValueStore& Daemon::key_values() { return loop_->store; }

std::shared_ptr<const DaemonStatus> Daemon::status() const { return loop_->status(); }

void Daemon::post(std::function<void()> work) { loop_->post(std::move(work)); }

void Daemon::set_resume_advice(std::string run, std::string incident_id, ResumeAdvice advice) {
  post([this, name = std::move(run), incident = std::move(incident_id), given = std::move(advice)] {
    loop_->change_run(name, [&](WatchedRun& watched) { watched.set_advice(incident, given); });
  });
}

void Daemon::add_job_outputs(std::string run, std::vector<std::string> paths) {
  post([this, name = std::move(run), added = std::move(paths)] {
    loop_->change_run(name, [&](WatchedRun& watched) { watched.add_job_outputs(added); });
  });
}

void Daemon::set_survey(std::string run, FolderSurvey survey) {
  post([this, name = std::move(run), given = std::move(survey)] {
    loop_->change_run(name, [&](WatchedRun& watched) { watched.set_survey(given); });
  });
}

void Daemon::note_job_output(std::string run) {
  post([this, name = std::move(run)] { loop_->change_run(name, &WatchedRun::note_job_output); });
}

void Daemon::give_up_database() {
  post([this] { loop_->give_up_database(); });
}

void Daemon::stop() {
  post([this] { loop_->begin_exit(loop_->settings.signal_deadline, false); });
}

void Daemon::job_ended() {
  post([this] { loop_->begin_exit(loop_->settings.job_end_deadline, true); });
}

}  // namespace nanwatch
