#pragma once

#include <atomic>
#include <thread>

#include "job/spool.h"
#include "util/process.h"

namespace nanwatch {

// Copies one of the job's streams, unchanged, to our own and to the spool. It waits for nothing
// but our own reader, as the job would have.
class Relay {
 public:
  Relay(Fd source, int target, Spool& spool);
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay();

  // The job has exited: finish, even if something it left running still holds the stream.
  void job_ended() { end_.writer.close(); }
  [[nodiscard]] bool done() const { return done_; }

 private:
  void work();
  [[nodiscard]] bool pass_on(std::string_view bytes);

  Fd source_;
  const int target_;
  Spool& spool_;
  Pipe end_;
  bool warned_ = false;
  std::atomic<bool> done_ = false;
  std::thread worker_;
};

}  // namespace nanwatch
