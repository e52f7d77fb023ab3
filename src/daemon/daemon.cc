#include "daemon/daemon.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <mutex>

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

}  // namespace

class Daemon::Loop {
 public:
  explicit Loop(DaemonSettings given)
      : settings(std::move(given)),
        store(settings.database, *settings.files),
        budget_(settings.network_calls_per_second),
        pool_([this] { post([this] { pool_.deliver(); }); }) {
    if (settings.use_inotify) events_.emplace();
    if (events_ && events_->fd() >= 0)
      event_stream_.emplace(io_, ::fcntl(events_->fd(), F_DUPFD_CLOEXEC, 0));
  }

  void add_run(RunSpec spec) {
    if (runs_.size() >= kMostRuns) throw Error("the limit of {} runs is reached", kMostRuns);
    std::vector<StoredRun> taken = store.runs();
    for (const auto& run : runs_) taken.insert(taken.begin(), {run->status().name});
    const StoredRun stored = choose_run(taken, spec.name, spec.paths, spec.name_is_guess);
    if (find(stored.name) != nullptr)
      throw Error("two runs are named '{}'\n  fix: rename one", stored.name);
    runs_.push_back(std::make_unique<WatchedRun>(
        std::move(spec), stored, store,
        Poller::Services{settings, pool_, budget_, events_ ? &*events_ : nullptr}));
    publish();
  }

  void run() {
    await_signal();
    await_events();
    turn();
    io_.run();
    for (const auto& run : runs_) {
      run->judge();
      run->save();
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
    }
  }

  [[nodiscard]] WatchedRun* find(const std::string& name) const {
    const auto found =
        std::ranges::find(runs_, name, [](const auto& run) { return run->status().name; });
    return found == runs_.end() ? nullptr : found->get();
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

  // Does all that is due, and sets the timer for the next thing.
  void turn() {
    if (io_.stopped()) return;
    const auto now = Clock::now();
    const bool tick = now >= next_tick_;
    if (tick) next_tick_ = now + (phase_ == Phase::kWatching ? 1000ms : 50ms);
    if (tick && phase_ == Phase::kWatching) {
      for (RunFamily& family : families) family.search(pool_, settings.files);
    }
    const bool drained = advance_exit();

    auto next = next_tick_;
    std::vector<WatchedRun*> judged;
    const bool saving = store.has_database() && may_save(now);
    for (const auto& run : runs_) {
      if (phase_ != Phase::kWindingDown) next = std::min(next, run->poller().poll());
      // Rows are placed in their attempts as they are stored, which takes a verdict on them.
      if (drained || run->next_judgement() <= now || (saving && run->poller().changed)) {
        run->judge();
        judged.push_back(run.get());
      }
      next = std::min(next, run->next_judgement());
    }
    if (tick || !judged.empty()) publish();
    for (const auto& run : runs_) {
      if (!tick && std::ranges::count(judged, run.get()) == 0) continue;
      for (const auto& reaction : reactions) reaction->update(run->status());
    }
    if (drained) {
      for (const auto& reaction : reactions) reaction->wind_down();
    }
    if (saving) save(now);
    bound_memory(now);

    if (phase_ == Phase::kWindingDown && !drained && judged.empty() && next > now + 10ms &&
        std::ranges::none_of(reactions, &Reaction::busy)) {
      io_.stop();
    }
    if (deadline_ && now >= *deadline_) io_.stop();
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
    const auto pause = std::clamp<Clock::duration>(4 * store.last_job_time(), 200ms, 20s);
    return now >= saved_at_ + pause || bytes_held_ > settings.unstored_bytes / 3;
  }

  // A run may have gone on while no daemon was watching.
  [[nodiscard]] bool knows_what_is_idle() const {
    return std::ranges::all_of(families, &RunFamily::searched) &&
           std::ranges::all_of(runs_, [](const auto& run) { return run->status().caught_up; });
  }

  void save(Clock::time_point now) {
    for (const auto& run : runs_) run->save();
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
    next_memory_check_ = now + 50ms;
    bytes_held_ = 0;
    for (const auto& run : runs_) bytes_held_ += run->saver().bytes_held();
    if (bytes_held_ <= settings.unstored_bytes) return;
    for (const auto& run : runs_) run->saver().drop_rows();
  }

  void publish() {
    auto status = std::make_shared<DaemonStatus>();
    Health& health = status->health;
    for (const auto& run : runs_) {
      status->runs.push_back(run->status());
      health.unstored_records += run->saver().unstored_records();
      health.lost_records += run->saver().lost_records();
      health.poll_delay = std::max(health.poll_delay, run->poller().delay());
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
    if (!event_stream_) return;
    event_stream_->async_wait(
        asio::posix::stream_descriptor::wait_read, [this](const auto& cancelled) {
          if (cancelled || phase_ == Phase::kWindingDown) return;
          events_->drain([this](const auto&... event) {
            for (const auto& run : runs_) run->poller().on_event(event...);
          });
          turn();
          // A job that writes without pause must not keep the loop from everything else.
          event_pause_.expires_after(kEventPause);
          event_pause_.async_wait([this](const auto& /*cancelled*/) { await_events(); });
        });
  }

  asio::io_context io_{1};
  asio::steady_timer timer_{io_};
  asio::steady_timer event_pause_{io_};
  asio::signal_set signals_{io_, SIGTERM, SIGINT};
  std::optional<FolderEvents> events_;
  std::optional<asio::posix::stream_descriptor> event_stream_;
  CallBudget budget_;
  std::vector<std::unique_ptr<WatchedRun>> runs_;
  ReadPool pool_;  // After the runs, so that nothing is delivered to one that is gone.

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
  loop_->families.emplace_back(std::move(folder_glob), std::move(model),
                               [this](RunSpec spec) { add_run(std::move(spec)); });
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
    if (WatchedRun* watched = loop_->find(name)) watched->set_advice(incident, given);
  });
}

void Daemon::stop() {
  post([this] { loop_->begin_exit(loop_->settings.signal_deadline, false); });
}

void Daemon::job_ended() {
  post([this] { loop_->begin_exit(loop_->settings.job_end_deadline, true); });
}

}  // namespace nanwatch
