#include "job/relay.h"

#include <fcntl.h>
#include <poll.h>

#include "util/error.h"
#include "util/log.h"

namespace nanwatch {
namespace {

// After the job's exit, for the last words of what it started, such as a `tee`.
constexpr Duration kLinger{1000};

}  // namespace

Relay::Relay(Fd source, int target, Spool& spool)
    : source_(std::move(source)), target_(target), spool_(spool), worker_([this] { work(); }) {}

Relay::~Relay() {
  job_ended();
  worker_.join();
}

// False once our reader has gone.
bool Relay::pass_on(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t wrote = ::write(target_, bytes.data(), bytes.size());
    if (wrote >= 0) {
      bytes.remove_prefix(wrote);
    } else if (errno == EAGAIN) {
      pollfd room{target_, POLLOUT, 0};
      ::poll(&room, 1, -1);
    } else if (errno == EPIPE) {
      return false;
    } else if (errno != EINTR) {
      if (!std::exchange(warned_, true)) {
        log::warning("cannot pass on the job's output: {}", errno_text());
      }
      break;
    }
  }
  return true;
}

void Relay::work() {
  WholeLines lines;
  std::array<char, 65536> buffer{};  // All that a pipe holds.
  std::optional<std::chrono::steady_clock::time_point> deadline;
  while (source_) {
    std::array<pollfd, 2> waits{{{source_.get(), POLLIN, 0}, {end_.reader.get(), POLLIN, 0}}};
    ::poll(waits.data(), deadline ? 1 : 2, deadline ? 50 : -1);
    const auto now = std::chrono::steady_clock::now();
    if (waits[1].revents != 0) deadline = now + kLinger;
    if (waits[0].revents != 0) {
      const ssize_t got = ::read(source_.get(), buffer.data(), buffer.size());
      const std::string_view chunk(buffer.data(), std::max<ssize_t>(got, 0));
      spool_.add(lines.take(chunk));
      // Closing the pipe hands the job the SIGPIPE that it would have had without us.
      if (got == 0 || !pass_on(chunk)) source_.close();
    }
    if (source_ && deadline && now > *deadline) {
      // Whatever the job left running would die at its next write to a pipe with no reader.
      const Fd silence(::open("/dev/null", O_WRONLY | O_CLOEXEC));
      static_cast<void>(
          spawn({.argv = {"cat"}, .streams = {source_.get(), target_, silence.get()}}));
      source_.close();
    }
  }
  spool_.add(lines.finish());
  done_ = true;
}

}  // namespace nanwatch
