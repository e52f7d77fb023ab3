#include "util/console.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "util/files.h"
#include "util/text.h"

namespace nanwatch {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kMostWaitingBytes = 4 << 20;
constexpr std::chrono::seconds kLastWait(3);

}  // namespace

class Console::Stream {
 public:
  explicit Stream(int fd) : fd_(fd) {}

  static std::shared_ptr<Stream> start(int fd) {
    auto stream = std::make_shared<Stream>(fd);
    std::thread([stream] { stream->work(); }).detach();
    return stream;
  }

  void add(std::string lines) {
    const std::lock_guard lock(mutex_);
    if (bytes_ > kMostWaitingBytes) {
      ++left_out_;
      return;
    }
    bytes_ += lines.size();
    waiting_.push_back(std::move(lines));
    changed_.notify_all();
  }

  void close(Clock::time_point deadline) {
    std::unique_lock lock(mutex_);
    changed_.wait_until(lock, deadline, [&] { return bytes_ == 0; });
    closed_ = true;
    changed_.notify_all();
  }

 private:
  void work() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [&] { return closed_ || !waiting_.empty(); });
      if (closed_) return;
      // One write each, so that another writer to the same file never lands inside a line.
      const std::string lines = std::move(waiting_.front());
      waiting_.pop_front();
      const std::int64_t left_out = std::exchange(left_out_, 0);
      lock.unlock();
      write_all(fd_, lines);
      if (left_out > 0) {
        write_all(STDERR_FILENO,
                  fmt::format("nanwatch: warning: left out {} while nothing read our output\n",
                              counted(left_out, "message")));
      }
      lock.lock();
      bytes_ -= lines.size();
      changed_.notify_all();
    }
  }

  const int fd_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::string> waiting_;
  std::size_t bytes_ = 0;  // Waiting or being written.
  std::int64_t left_out_ = 0;
  bool closed_ = false;
};

Console::Console()
    : out_(Stream::start(STDOUT_FILENO)),
      err_(same_file(STDOUT_FILENO, STDERR_FILENO) ? out_ : Stream::start(STDERR_FILENO)) {}

Console::~Console() {
  const auto deadline = Clock::now() + kLastWait;
  out_->close(deadline);
  err_->close(deadline);
}

void Console::print(std::string lines) {
  if (!lines.empty()) out_->add(std::move(lines));
}

bool same_file(int one, int other) {
  struct stat first{};
  struct stat second{};
  return ::fstat(one, &first) == 0 && ::fstat(other, &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

}  // namespace nanwatch
