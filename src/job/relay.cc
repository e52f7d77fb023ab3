#include "job/relay.h"

#include <fcntl.h>
#include <poll.h>

#include <optional>

#include "util/console.h"
#include "util/error.h"
#include "util/log.h"

namespace nanwatch {
namespace {

// After the job's exit, for the last words of what it started, such as a `tee`.
constexpr Duration kLinger{1000};
constexpr Duration kRelayPause{50};
constexpr std::size_t kReadAhead = 1 << 20;

// Writes to a terminal that the job and the watcher share.
bool write_in_turn(int target, std::string_view chunk, bool from_job, RelayState& state) {
  if (chunk.empty()) return true;
  const std::lock_guard lock(state.terminal);
  if (!from_job && state.mid_line && !write_waiting(target, "\n")) return false;
  state.mid_line = from_job && !chunk.ends_with('\n');
  return write_waiting(target, chunk);
}

BackgroundWriter::Write pass_on_to(int target, std::shared_ptr<std::atomic<bool>> reader_gone,
                                   bool from_job, std::shared_ptr<RelayState> shared) {
  return [target, gone = std::move(reader_gone), from_job, state = std::move(shared),
          terminal = ::isatty(target) != 0, warned = false](
             const std::vector<std::string>& chunks, BackgroundWriter::Dropped /*none*/) mutable {
    for (const std::string& chunk : chunks) {
      if (terminal ? write_in_turn(target, chunk, from_job, *state) : write_waiting(target, chunk))
        continue;
      if (errno == EPIPE) {
        *gone = true;
      } else if (!std::exchange(warned, true)) {
        log::warning("cannot pass on the job's output: {}", errno_text());
      }
    }
  };
}

}  // namespace

Relay::Relay(Fd source, int target, Spool* spool, std::shared_ptr<RelayState> state, Relay* ahead)
    : source_(std::move(source)),
      target_(target),
      spool_(spool),
      state_(std::move(state)),
      ahead_(ahead),
      writer_(SIZE_MAX, pass_on_to(target, reader_gone_, spool != nullptr, state_)),
      worker_([this](const std::stop_token& stop) {
        read_job();
        finish(stop);
      }) {}

Relay::~Relay() { job_ended(); }

void Relay::read_job() {
  std::optional<std::chrono::steady_clock::time_point> deadline;
  bool at_end = false;
  while (!at_end && !(deadline && std::chrono::steady_clock::now() > *deadline)) {
    // The job can leave up to a megabyte more in its pipe, which must reach the spool.
    const bool room = writer_.wait_below(deadline ? 3 * kReadAhead : kReadAhead, kRelayPause);
    std::array<pollfd, 2> waits{
        {{room ? source_.get() : -1, POLLIN, 0}, {deadline ? -1 : end_.reader.get(), POLLIN, 0}}};
    const int wait = deadline ? static_cast<int>(kRelayPause.count()) : -1;
    ::poll(waits.data(), waits.size(), room ? wait : 0);
    if (waits[1].revents != 0) deadline = std::chrono::steady_clock::now() + kLinger;
    at_end = waits[0].revents != 0 && (take_waiting() || *reader_gone_);
  }
  const std::scoped_lock lock(reading_);
  // Closing the pipe hands the job the SIGPIPE that it would have had without us.
  if (at_end) source_.close();
  if (spool_ != nullptr) spool_->add(lines_.finish());
  spooled_ = true;
}

bool Relay::take_waiting() {
  const std::scoped_lock lock(reading_);
  if (spooled_) return true;
  pollfd waiting{source_.get(), POLLIN, 0};
  if (::poll(&waiting, 1, 0) <= 0) return false;
  std::array<char, 65536> buffer;  // All that a pipe holds.
  const ssize_t got = ::read(source_.get(), buffer.data(), buffer.size());
  if (got <= 0) return got == 0 || errno == EIO;  // The second is a terminal's end.
  const std::string_view chunk(buffer.data(), got);
  // A traceback that overtook the last records would pass for an error that the job outlived.
  if (ahead_ != nullptr && ahead_->writer_.wait_below(kReadAhead, {})) ahead_->take_waiting();
  if (spool_ != nullptr) {
    spool_->add(lines_.take(chunk));
    state_->printed = true;
  }
  writer_.add(std::string(chunk));
  return false;
}

void Relay::finish(const std::stop_token& stop) {
  while (!writer_.flush(kRelayPause)) {
    if (!stop.stop_requested()) continue;
    log::warning("nothing reads the job's output; up to {} bytes of it are only in the spool",
                 writer_.unwritten_bytes());
    return;
  }
  if (source_) {
    // Whatever the job left running would die at its next write to a pipe with no reader.
    const Fd silence(::open("/dev/null", O_WRONLY | O_CLOEXEC));
    static_cast<void>(spawn({.argv = {"cat"}, .streams = {source_.get(), target_, silence.get()}}));
    source_.close();
  }
  done_ = true;
}

}  // namespace nanwatch
