#include "util/background_writer.h"

#include <condition_variable>
#include <csignal>
#include <mutex>
#include <thread>
#include <utility>

namespace nanwatch {

struct BackgroundWriter::Queue {
  void work(const Write& write) {
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [&] { return closed || due; });
      if (closed) return;
      const std::vector<std::string> pieces = std::exchange(waiting, {});
      const std::size_t taken = bytes;
      const Dropped so_far = dropped;
      due = false;
      writing = true;
      lock.unlock();
      write(pieces, so_far);
      lock.lock();
      writing = false;
      bytes -= taken;
      changed.notify_all();
    }
  }

  std::size_t capacity = 0;
  std::mutex mutex;
  std::condition_variable changed;
  std::vector<std::string> waiting;
  std::size_t bytes = 0;  // Waiting or being written.
  Dropped dropped;
  bool due = false;
  bool writing = false;
  bool closed = false;
};

BackgroundWriter::BackgroundWriter(std::size_t capacity, Write write)
    : queue_(std::make_shared<Queue>()) {
  queue_->capacity = capacity;
  // A thread inherits its mask, and this one must not take a signal that another is waiting for.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, &before);
  std::thread([queue = queue_, write = std::move(write)] { queue->work(write); }).detach();
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

BackgroundWriter::~BackgroundWriter() {
  const std::lock_guard lock(queue_->mutex);
  queue_->closed = true;
  queue_->changed.notify_all();
}

void BackgroundWriter::add(std::string piece) {
  if (piece.empty()) return;
  const std::lock_guard lock(queue_->mutex);
  if (queue_->bytes >= queue_->capacity) {
    ++queue_->dropped.pieces;
    queue_->dropped.bytes += piece.size();
  } else {
    queue_->bytes += piece.size();
    queue_->waiting.push_back(std::move(piece));
  }
  queue_->due = true;
  queue_->changed.notify_all();
}

void BackgroundWriter::wake() {
  const std::lock_guard lock(queue_->mutex);
  queue_->due = true;
  queue_->changed.notify_all();
}

bool BackgroundWriter::flush(Duration limit) {
  std::unique_lock lock(queue_->mutex);
  return queue_->changed.wait_for(lock, limit, [&] { return !queue_->due && !queue_->writing; });
}

bool BackgroundWriter::wait_below(std::size_t bytes, Duration limit) {
  std::unique_lock lock(queue_->mutex);
  return queue_->changed.wait_for(lock, limit, [&] { return queue_->bytes < bytes; });
}

std::size_t BackgroundWriter::unwritten_bytes() const {
  const std::lock_guard lock(queue_->mutex);
  return queue_->bytes;
}

BackgroundWriter::Dropped BackgroundWriter::dropped() const {
  const std::lock_guard lock(queue_->mutex);
  return queue_->dropped;
}

}  // namespace nanwatch
