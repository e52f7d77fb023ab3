#include "resume/saves/folder_watch.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>

#include "resume/locate.h"
#include "resume/saves/new_saves.h"
#include "resume/saves/ruin_tracker.h"
#include "resume/saves/save_holder.h"
#include "util/log.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;

// When saves come faster than they can be read, those in the middle are passed over.
constexpr std::size_t kMostUnread = 4;

std::uint64_t available_bytes(const std::filesystem::path& folder) {
  std::error_code ignored;  // The answer is then the largest number.
  return std::filesystem::space(folder, ignored).available;
}

}  // namespace

struct FolderWatch::Shared {
  Settings settings;
  std::stop_source stop;
  std::mutex mutex;
  std::condition_variable changed;
  std::optional<RunStatus> run;
  std::optional<WallTime> last_look;  // The one after the job's end.
  bool thread_ended = false;
};

class FolderWatch::Surveyor {
 public:
  explicit Surveyor(Shared& shared)
      : shared_(shared),
        settings_(shared.settings),
        new_saves_(settings_.launched),
        holder_(settings_.paths, available_bytes),
        survey_{.changed = settings_.launched, .scans = static_cast<bool>(settings_.inspect)} {}
  Surveyor(const Surveyor&) = delete;
  Surveyor& operator=(const Surveyor&) = delete;
  ~Surveyor() { cancel_reading_.request_stop(); }

  void run() {
    auto need = SaveHolder::Need::kMayResume;
    for (Duration pause{}; const std::optional<RunStatus> run = await(pause);) {
      const WallTime began = wall_now();
      const RunHistory history = history_of(*run->verdict, settings_.paths);
      look(history, run->ended);
      read_on(history);
      if (settings_.hold) holder_.tidy(run->job.has_records ? &history : nullptr);
      // No checkpoint can change what becomes of a job whose own output is healthy.
      const bool last = run->ended && (run->job.output_is_healthy || !reading_.valid());
      need = need_after(*run->verdict);
      if (last) holder_.finish(need);
      publish(began, last);
      if (last) return;
      pause = run->ended ? 20ms : next_pause(began);
    }
    holder_.finish(need);
  }

 private:
  struct Unread {
    Checkpoint checkpoint;
    std::string path;  // That of its hard link, if it has one.
    WallTime seen;
  };

  // Empty when the watch is over.
  std::optional<RunStatus> await(Duration pause) {
    std::unique_lock lock(shared_.mutex);
    const auto over = [&] { return shared_.stop.stop_requested(); };
    shared_.changed.wait(lock, [&] { return shared_.run || over(); });
    shared_.changed.wait_for(lock, pause, [&] { return over() || shared_.run->ended != ended_; });
    if (over()) return std::nullopt;
    ended_ = shared_.run->ended;
    return shared_.run;
  }

  // A save must be seen before the trainer deletes it, so looks keep in step with saves.
  [[nodiscard]] Duration next_pause(WallTime began) const {
    const WallTime now = wall_now();
    const bool awaits = new_saves_.unsettled() || reading_.valid();
    const Duration usual = std::clamp<Duration>((now - last_save_) / 30, 100ms, 5s);
    return std::max(awaits ? std::min<Duration>(usual, 500ms) : usual,
                    std::min<Duration>(20 * (now - began), 60s));
  }

  void look(const RunHistory& history, bool ended) {
    const std::vector<std::string> places = checkpoint_places(history);
    survey_.has_folder = !places.empty();
    const std::uint64_t fingerprint = fingerprint_of_files(places);
    const bool first = !fingerprint_;
    const bool changed = std::exchange(fingerprint_, fingerprint) != fingerprint;
    if (changed && !first) survey_.changed = wall_now();
    if (!settings_.inspect || !(changed || new_saves_.unsettled())) return;

    const std::vector<Checkpoint> listed = list_checkpoints(places, NamedFiles::kMayBeLogs);
    survey_.has_checkpoints = survey_.has_checkpoints || !listed.empty();
    if (first && settings_.hold) holder_.inherit(held_folders(listed, settings_.paths));
    const auto writer = ended ? NewSaves::Writer::kGone : NewSaves::Writer::kMayGoOn;
    for (const Checkpoint& saved : new_saves_.take(listed, writer)) {
      last_save_ = wall_now();
      has_saved_ = true;
      unread_.push_back({saved, settings_.hold ? holder_.add(saved) : saved.path, last_save_});
      if (unread_.size() <= kMostUnread) continue;
      const auto passed_over = unread_.begin() + kMostUnread / 2;
      holder_.settle(passed_over->path, std::nullopt);
      unread_.erase(passed_over);
    }
    if (first) wants_fallback_ = settings_.hold && new_saves_.has_old();
  }

  // One child process at a time. Its task returns what is left to do on this thread.
  void read_on(const RunHistory& history) {
    if (reading_.valid() && reading_.wait_for(0s) != std::future_status::ready) return;
    if (reading_.valid()) reading_.get()();
    if (std::exchange(wants_fallback_, false) && !ended_) {
      reading_ = std::async(std::launch::async, &Surveyor::find_fallback, this, history);
    } else if (!unread_.empty()) {
      reading_ = std::async(std::launch::async, &Surveyor::inspect, this, unread_.front().path);
    }
  }

  // What an earlier launch saved is all there is to resume from until this one has a good save.
  std::function<void()> find_fallback(const RunHistory& history) try {
    const ResumeAdvice advice = settings_.advise(history, cancel_reading_.get_token());
    return [this, path = advice.resume_from] {
      if (!path) return;
      for (const Checkpoint& found : list_checkpoints({*path}, NamedFiles::kMayBeLogs))
        holder_.inherit(found);
    };
  } catch (const std::exception& problem) {
    return [this, text = std::string(problem.what())] { warn(text); };
  }

  std::function<void()> inspect(const std::string& path) {
    std::optional<Inspection> found;
    std::string failure;
    try {
      found = settings_.inspect(path, cancel_reading_.get_token());
    } catch (const std::exception& problem) {
      failure = problem.what();
    }
    return [this, found, failure] {
      const Unread save = std::move(unread_.front());
      unread_.pop_front();
      holder_.settle(save.path, found);
      if (!found) return warn(failure);
      tracker_.observe(save.checkpoint, *found, save.seen);
    };
  }

  void warn(const std::string& problem) {
    if (!std::exchange(warned_, true))
      log::warning("{}: a checkpoint could not be scanned: {}", settings_.run, problem);
  }

  [[nodiscard]] SaveHolder::Need need_after(const Verdict& verdict) const {
    const bool well = has_saved_ && !tracker_.ruin() && !verdict.troubled();
    return well && !verdict.latest().failure ? SaveHolder::Need::kNone
                                             : SaveHolder::Need::kMayResume;
  }

  void publish(WallTime began, bool last) {
    survey_.looked = std::max(began, survey_.looked.value_or(WallTime()) + 1ms);
    survey_.ruin = tracker_.ruin();
    survey_.holds = holder_.holds();
    survey_.not_held = holder_.problem();
    const std::lock_guard lock(shared_.mutex);
    if (last) shared_.last_look = survey_.looked;
    if (!shared_.stop.stop_requested()) settings_.publish(survey_);
  }

  Shared& shared_;
  const Settings& settings_;
  NewSaves new_saves_;
  SaveHolder holder_;
  RuinTracker tracker_;
  FolderSurvey survey_;
  std::optional<std::uint64_t> fingerprint_;
  WallTime last_save_ = wall_now();
  std::deque<Unread> unread_;  // The first may be being read.
  bool has_saved_ = false;
  bool wants_fallback_ = false;
  bool ended_ = false;
  bool warned_ = false;
  std::stop_source cancel_reading_;
  std::future<std::function<void()>> reading_;
};

FolderWatch::FolderWatch(Settings settings) : shared_(std::make_shared<Shared>()) {
  shared_->settings = std::move(settings);
  std::thread([shared = shared_] {
    try {
      Surveyor(*shared).run();
    } catch (const std::exception& problem) {
      log::warning("{}: its files are no longer watched: {}", shared->settings.run, problem.what());
    }
    const std::lock_guard lock(shared->mutex);
    shared->thread_ended = true;
    shared->changed.notify_all();
  }).detach();
}

FolderWatch::~FolderWatch() {
  std::unique_lock lock(shared_->mutex);
  shared_->stop.request_stop();
  shared_->changed.notify_all();
  shared_->changed.wait_for(lock, 2s, [&] { return shared_->thread_ended; });
}

void FolderWatch::update(const RunStatus& run) {
  if (run.name != shared_->settings.run || !run.caught_up) return;
  const std::lock_guard lock(shared_->mutex);
  shared_->run = run;
  shared_->changed.notify_all();
  const std::optional<WallTime>& last = shared_->last_look;
  busy_ = run.ended && (last ? run.job.folders.looked < last : !shared_->thread_ended);
}

}  // namespace nanwatch
