#include "job/wrapper.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <list>

#include "job/job_notes.h"
#include "job/relay.h"
#include "job/terminal.h"
#include "util/console.h"
#include "util/error.h"
#include "util/files.h"
#include "util/log.h"
#include "util/text.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Those that a scheduler or a user sends, and that would end us and so the job.
bool is_forwarded(int signal) {
  constexpr std::array kNamed = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,   SIGUSR1, SIGUSR2,
                                 SIGALRM, SIGXCPU, SIGPWR,  SIGVTALRM, SIGPROF, SIGIO};
  return std::ranges::count(kNamed, signal) > 0 || signal >= SIGRTMIN;
}

// What the watcher reads on its stdin.
constexpr std::string_view kEnded = "e";
constexpr std::string_view kHurry = "h";
constexpr std::string_view kNoRoom = "r";
constexpr std::string_view kPrinted = "p";

constexpr Duration kWatcherSlack = 5s;  // Beyond its own deadline, to print the answer and exit.
constexpr Duration kReaderSlack = 2s;
constexpr Duration kLongestStop = 30s;
constexpr int kTriesAfterEnd = 2;

class Wrapper {
 public:
  explicit Wrapper(WrapperSettings settings) : settings_(std::move(settings)) {
    sigemptyset(&shielded_);
    for (int signal = 1; signal <= SIGRTMAX; ++signal) {
      if (is_forwarded(signal)) sigaddset(&shielded_, signal);
    }
    sigaddset(&shielded_, SIGPIPE);
    sigaddset(&shielded_, SIGXFSZ);
    awaited_ = shielded_;
    sigaddset(&awaited_, SIGCHLD);
    sigaddset(&awaited_, SIGWINCH);
    std::signal(SIGCHLD, SIG_DFL);  // Were it ignored, the job's status would be lost.
    ::pthread_sigmask(SIG_BLOCK, &awaited_, &original_mask_);
    spool_.emplace(settings_.spool);
  }
  Wrapper(const Wrapper&) = delete;
  Wrapper& operator=(const Wrapper&) = delete;
  ~Wrapper() {
    while (!relays_.empty()) relays_.pop_back();  // A relay uses the one before it.
  }

  int run() {
    if (!launch()) {
      const int code = errno;
      log::error("cannot run {}: {}", settings_.command[0], errno_text(code));
      return code == ENOENT ? 127 : 126;
    }
    while (!job_status_) {
      tend_watcher();
      spool_->tend();
      await_signal(100ms);
    }
    for (Relay& relay : relays_) relay.job_ended();
    // The answer belongs after the job's last line, but a reader that has stalled must not delay
    // it.
    while (!all_relays(&Relay::done) &&
           !(all_relays(&Relay::spooled) && Clock::now() > job_ended_ + kReaderSlack)) {
      await_signal(2ms);
    }
    spool_->add(exit_note(*job_status_));
    spool_->flush(kWatcherSlack);
    finish_watcher();
    watcher_terminal_.close();
    await_watcher_lines();
    spool_->release(kReaderSlack);
    await_reader();
    return *job_status_ == 0 && watcher_status_ == kWatcherSawDivergence ? 1 : *job_status_;
  }

 private:
  [[nodiscard]] bool all_relays(bool (Relay::*holds)() const) const {
    return std::ranges::all_of(relays_, holds);
  }

  // A job that ends by itself would have waited for its reader, such as a pager, and so do we. One
  // that is killed or stopped would not.
  void await_reader() {
    const bool stopped = *job_status_ != 0 && watcher_status_ == kWatcherSawDivergence;
    const bool killed = *job_status_ > 128;
    while (!all_relays(&Relay::done)) {
      const auto since = std::max(job_ended_, told_to_end_.value_or(job_ended_));
      if ((stopped || killed || told_to_end_) && Clock::now() > since + settings_.signal_deadline) {
        return;
      }
      await_signal(10ms);
    }
  }

  void await_watcher_lines() {
    const auto deadline = Clock::now() + kReaderSlack;
    while (watcher_lines_ && !watcher_lines_->done() && Clock::now() < deadline) await_signal(2ms);
  }

  // Returns the job's end.
  Fd relay_to(int target) {
    Relay* ahead = relays_.empty() ? nullptr : &relays_.back();
    if (std::optional<StandInTerminal> terminal = StandInTerminal::like(target)) {
      terminals_.emplace_back(target, Fd(::fcntl(terminal->reader.get(), F_DUPFD_CLOEXEC, 0)));
      relays_.emplace_back(std::move(terminal->reader), target, &*spool_, relay_state_, ahead);
      return std::move(terminal->writer);
    }
    Pipe pipe;
    relays_.emplace_back(std::move(pipe.reader), target, &*spool_, relay_state_, ahead);
    return std::move(pipe.writer);
  }

  // The job got the terminal's signal too, but may have asked for the size before it was copied.
  void follow_resize() {
    for (const auto& [real, stand_in] : terminals_) copy_terminal_size(real, stand_in.get());
    if (!terminals_.empty() && !job_status_) ::kill(job_, SIGWINCH);
  }

  // Only while the pipe is empty, so that a watcher that hangs can never block us or miss an order.
  void tell_of_output() {
    int unread = 0;
    if (watcher_ > 0 && ::ioctl(control_.get(), FIONREAD, &unread) == 0 && unread == 0 &&
        relay_state_->printed.exchange(false)) {
      write_all(control_.get(), kPrinted);
    }
  }

  bool launch() {
    ::setenv("PYTHONUNBUFFERED", "1", 0);
    // Two pipes would reorder what the job writes to one file or terminal.
    const bool shared = same_file(STDOUT_FILENO, STDERR_FILENO);
    const Fd out = relay_to(STDOUT_FILENO);
    const Fd err = shared ? Fd() : relay_to(STDERR_FILENO);
    if (std::optional<StandInTerminal> terminal = StandInTerminal::like(STDERR_FILENO)) {
      watcher_lines_.emplace(std::move(terminal->reader), STDERR_FILENO, nullptr, relay_state_);
      watcher_terminal_ = std::move(terminal->writer);
    }
    // It stays in our process group, where the terminal and SLURM expect it.
    job_ = spawn({.argv = settings_.command,
                  .streams = {-1, out.get(), (shared ? out : err).get()},
                  .blocked = original_mask_});
    return job_ > 0;
  }

  void start_watcher() {
    watcher_started_ = Clock::now();
    try {
      Pipe control;
      const int lines = watcher_terminal_ ? watcher_terminal_.get() : STDERR_FILENO;
      // It takes orders from us alone: the SIGTERM that reaches every process of a cancelled job
      // would end it before the job's last lines. Its stdout is stderr, since stdout is the job's.
      watcher_ = spawn({.argv = settings_.watcher_arguments(job_status_ ? 0 : job_),
                        .program = "/proc/self/exe",
                        .streams = {control.reader.get(), lines, watcher_terminal_.get()},
                        .blocked = shielded_});
      if (watcher_ < 0) throw Error("{}", errno_text());
      control_ = std::move(control.writer);
      told_of_no_room_ = false;
    } catch (const std::exception& problem) {
      watcher_failed(fmt::format("could not start: {}", problem.what()));
    }
  }

  void watcher_failed(const std::string& how) {
    const bool lasted = Clock::now() - watcher_started_ > 1min;
    restart_wait_ = lasted ? 100ms : std::clamp<Duration>(restart_wait_ * 4, 100ms, 10min);
    restart_at_ = Clock::now() + restart_wait_;
    log::warning("the watcher {}; the job is unharmed, and it will be started again", how);
  }

  void tell_of_no_room() {
    if (watcher_ > 0 && spool_->left_for_lack_of_room() && !std::exchange(told_of_no_room_, true))
      write_all(control_.get(), kNoRoom);
  }

  void tend_watcher() {
    if (watcher_ < 0 && Clock::now() >= restart_at_) start_watcher();
    tell_of_no_room();
    tell_of_output();
    if (watcher_ > 0 && watcher_stopped_ && Clock::now() > *watcher_stopped_ + kLongestStop) {
      log::warning("the watcher has been stopped for {}; continuing it",
                   duration_text(kLongestStop));
      ::kill(watcher_, SIGCONT);
      watcher_stopped_.reset();
    }
  }

  void finish_watcher() {
    const auto began = Clock::now();
    const auto overdue = [&] {
      const auto deadline = Clock::now() - kWatcherSlack;
      return deadline > began + settings_.end_deadline ||
             (told_to_end_ &&
              deadline > std::max(began, *told_to_end_) + settings_.signal_deadline);
    };
    finishing_ = true;
    for (int tries = 0; tries < kTriesAfterEnd && !watcher_status_ && !overdue(); ++tries) {
      if (watcher_ < 0) start_watcher();
      if (watcher_ < 0) continue;
      tell_of_no_room();
      write_all(control_.get(), kEnded);
      bool hurried = false;
      while (watcher_ > 0 && !overdue()) {
        if (told_to_end_ && !std::exchange(hurried, true)) write_all(control_.get(), kHurry);
        if (std::exchange(watcher_stopped_, std::nullopt)) ::kill(watcher_, SIGCONT);
        await_signal(100ms);
      }
    }
    if (watcher_ > 0) ::kill(watcher_, SIGKILL);
    if (!watcher_status_) log::warning("the watcher gave no answer; try nanwatch why on the logs");
  }

  void await_signal(Duration limit) {
    const timespec wait{.tv_sec = 0, .tv_nsec = std::chrono::nanoseconds(limit).count()};
    siginfo_t info{};
    const int signal = ::sigtimedwait(&awaited_, &info, &wait);
    reap();
    if (signal == SIGWINCH) follow_resize();
    if (!is_forwarded(signal)) return;
    const bool keyboard = signal == SIGINT || signal == SIGQUIT;
    if ((keyboard || signal == SIGTERM) && !told_to_end_) told_to_end_ = Clock::now();
    // The terminal has sent Ctrl-C to the job as well, and to srun a second one means "abort".
    const bool typed = keyboard && info.si_code == SI_KERNEL;
    if (!job_status_ && !typed) ::kill(job_, signal);
  }

  void reap() {
    int status = 0;
    if (!job_status_ && ::waitpid(job_, &status, WNOHANG) == job_) {
      job_status_ = shell_status(status);
      job_ended_ = Clock::now();
    }
    if (watcher_ < 0 || ::waitpid(watcher_, &status, WNOHANG | WUNTRACED | WCONTINUED) <= 0) return;
    watcher_stopped_ = WIFSTOPPED(status) ? std::optional(Clock::now()) : std::nullopt;
    if (WIFSTOPPED(status) || WIFCONTINUED(status)) return;
    watcher_ = -1;
    const int code = shell_status(status);
    if (finishing_ && (code == 0 || code == kWatcherSawDivergence)) {
      watcher_status_ = code;
    } else {
      watcher_failed(fmt::format("ended with status {}", code));
    }
  }

  const WrapperSettings settings_;
  sigset_t shielded_{};
  sigset_t awaited_{};
  sigset_t original_mask_{};
  std::optional<Spool> spool_;
  std::shared_ptr<RelayState> relay_state_ = std::make_shared<RelayState>();
  std::list<Relay> relays_;
  std::vector<std::pair<int, Fd>>
      terminals_;                       // Each of ours, with the one that the job has for it.
  std::optional<Relay> watcher_lines_;  // On a terminal.
  Fd watcher_terminal_;

  pid_t job_ = -1;
  std::optional<int> job_status_;
  Clock::time_point job_ended_;
  std::optional<Clock::time_point> told_to_end_;

  pid_t watcher_ = -1;
  Fd control_;
  bool finishing_ = false;
  bool told_of_no_room_ = false;
  std::optional<int> watcher_status_;
  Clock::time_point watcher_started_;
  std::optional<Clock::time_point> watcher_stopped_;
  Clock::time_point restart_at_;
  Duration restart_wait_{};
};

}  // namespace

int wrap_job(WrapperSettings settings) { return Wrapper(std::move(settings)).run(); }

void await_wrapper(const std::function<void()>& ended, const std::function<void()>& hurry,
                   const std::function<void()>& no_room, const std::function<void()>& printed,
                   const std::stop_token& stop) {
  // Moved off stdin, where a child such as srun would inherit it and eat the orders.
  const Fd orders(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
  ::dup2(Fd(::open("/dev/null", O_RDONLY | O_CLOEXEC)).get(), STDIN_FILENO);
  Pipe wake;
  const std::stop_callback waker(stop, [&] { wake.writer.close(); });
  bool told = false;
  while (!stop.stop_requested()) {
    std::array<pollfd, 2> waits{{{orders.get(), POLLIN, 0}, {wake.reader.get(), POLLIN, 0}}};
    ::poll(waits.data(), waits.size(), -1);
    if (waits[0].revents == 0) continue;
    char order = kHurry[0];  // As it stays when the parent has gone.
    if (::read(orders.get(), &order, 1) < 0 && errno == EINTR) continue;
    if (order == kNoRoom[0] || order == kPrinted[0]) {
      (order == kNoRoom[0] ? no_room : printed)();
      continue;
    }
    if (!std::exchange(told, true)) ended();
    if (order == kHurry[0]) return hurry();
  }
}

}  // namespace nanwatch
