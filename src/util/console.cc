#include "util/console.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <mutex>
#include <utility>

#include "util/background_writer.h"
#include "util/log.h"
#include "util/text.h"

namespace nanwatch {
namespace {

constexpr std::size_t kMostWaitingBytes = 4 << 20;
constexpr Duration kLastWait{2000};  // For each stream.

// Empty without a BackgroundConsole. One writer serves both when they go to one file.
struct ConsoleWriters {
  std::mutex mutex;
  std::shared_ptr<BackgroundWriter> out;
  std::shared_ptr<BackgroundWriter> err;
};

ConsoleWriters& console_writers() {
  // Never destroyed: a worker stuck in a read may still log while the process exits.
  static auto* const kWriters = new ConsoleWriters;
  return *kWriters;
}

std::shared_ptr<BackgroundWriter> writer_of(int fd) {
  ConsoleWriters& writers = console_writers();
  const std::lock_guard lock(writers.mutex);
  return fd == STDOUT_FILENO ? writers.out : writers.err;
}

std::shared_ptr<BackgroundWriter> start_writer(int fd) {
  return std::make_shared<BackgroundWriter>(
      kMostWaitingBytes, [fd, told = std::int64_t{0}](const std::vector<std::string>& pieces,
                                                      BackgroundWriter::Dropped dropped) mutable {
        // One write each, so that another writer to the same file never lands inside a line.
        for (const std::string& lines : pieces) write_waiting(fd, lines);
        if (dropped.pieces == told) return;
        const std::string text = log::line(
            log::Level::kWarning,
            fmt::format("left out {} while nothing read our output",
                        counted(dropped.pieces - std::exchange(told, dropped.pieces), "message")));
        write_waiting(STDERR_FILENO, text);
      });
}

void print_to(int fd, std::string lines) {
  if (const auto writer = writer_of(fd)) {
    writer->add(std::move(lines));
  } else {
    write_waiting(fd, lines);
  }
}

}  // namespace

void print_to_stdout(std::string lines) { print_to(STDOUT_FILENO, std::move(lines)); }

void print_to_stderr(std::string lines) { print_to(STDERR_FILENO, std::move(lines)); }

BackgroundConsole::BackgroundConsole() {
  ConsoleWriters& writers = console_writers();
  const std::lock_guard lock(writers.mutex);
  writers.err = start_writer(STDERR_FILENO);
  writers.out = same_file(STDOUT_FILENO, STDERR_FILENO) ? writers.err : start_writer(STDOUT_FILENO);
}

BackgroundConsole::~BackgroundConsole() {
  const auto out = writer_of(STDOUT_FILENO);
  const auto err = writer_of(STDERR_FILENO);
  if (out != err && !out->flush(kLastWait)) {
    log::warning("nothing reads stdout; up to {} bytes are left out", out->unwritten_bytes());
  }
  err->flush(kLastWait);
  ConsoleWriters& writers = console_writers();
  const std::lock_guard lock(writers.mutex);
  writers.out = writers.err = nullptr;
}

bool write_waiting(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t wrote = ::write(fd, bytes.data(), bytes.size());
    if (wrote >= 0) {
      bytes.remove_prefix(wrote);
    } else if (errno == EAGAIN) {
      pollfd room{fd, POLLOUT, 0};
      ::poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

bool same_file(int one, int other) {
  struct stat first{};
  struct stat second{};
  return ::fstat(one, &first) == 0 && ::fstat(other, &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

}  // namespace nanwatch
