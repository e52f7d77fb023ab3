#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <thread>

#include "job/spool.h"
#include "util/background_writer.h"
#include "util/process.h"

namespace nanwatch {

// What the relays of one job share.
struct RelayState {
  std::atomic<bool> printed = false;  // The job has, since this was last cleared.
  std::mutex terminal;
  bool mid_line = false;  // The job has left the terminal's cursor behind some text, such as a bar.
};

// Copies one of the job's streams, unchanged, to our own and to the spool. When our own reader
// stalls, it reads on for a megabyte, and then the job waits as it would have without us.
class Relay {
 public:
  // Without a spool, the source is our watcher, whose lines must not be glued to the job's.
  // What waits in the stream of `ahead`, which must outlive this relay, is spooled before our own.
  Relay(Fd source, int target, Spool* spool, std::shared_ptr<RelayState> state,
        Relay* ahead = nullptr);
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  // Gives up, with a warning, whatever our reader has not taken.
  ~Relay();

  // The job has exited: finish, even if something it left running still holds the stream.
  void job_ended() { end_.writer.close(); }
  // The spool has been given everything. That needs nothing of our reader.
  [[nodiscard]] bool spooled() const { return spooled_; }
  // Our reader has taken everything too.
  [[nodiscard]] bool done() const { return done_; }

 private:
  void read_job();
  // Takes what the source holds now, and returns whether it has ended. Any thread may call it.
  bool take_waiting();
  void finish(const std::stop_token& stop);

  Fd source_;
  const int target_;
  Spool* spool_;
  std::shared_ptr<RelayState> state_;
  Relay* ahead_;
  std::mutex reading_;  // For reads of the source, and for `lines_`.
  WholeLines lines_;
  Pipe end_;
  std::shared_ptr<std::atomic<bool>> reader_gone_ = std::make_shared<std::atomic<bool>>(false);
  BackgroundWriter writer_;
  std::atomic<bool> spooled_ = false;
  std::atomic<bool> done_ = false;
  std::jthread worker_;
};

}  // namespace nanwatch
