#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "util/duration.h"

namespace nanwatch {

// A bounded queue of text, and a thread that hands it on in order. Adding never waits: what does
// not fit is dropped and counted. The thread takes no signals. Every method is safe on any thread.
class BackgroundWriter {
 public:
  struct Dropped {
    std::int64_t pieces = 0;
    std::uint64_t bytes = 0;
  };
  // Gets all that was waiting. A hung disk may never let it return, so it can outlive the writer,
  // and must own whatever it uses. It must not throw.
  using Write = std::function<void(const std::vector<std::string>& pieces, Dropped so_far)>;

  // A piece is taken whole while fewer than `capacity` bytes are unwritten.
  BackgroundWriter(std::size_t capacity, Write write);
  BackgroundWriter(const BackgroundWriter&) = delete;
  BackgroundWriter& operator=(const BackgroundWriter&) = delete;
  // Does not wait. Call flush() first for what should still be written.
  ~BackgroundWriter();

  void add(std::string piece);
  // Has `write` called soon, even with no pieces.
  void wake();

  // Waits up to `limit` until all is written. False when it is not.
  bool flush(Duration limit);
  // Waits up to `limit` until fewer than `bytes` are unwritten. False when they are not.
  [[nodiscard]] bool wait_below(std::size_t bytes, Duration limit);

  [[nodiscard]] std::size_t unwritten_bytes() const;
  [[nodiscard]] Dropped dropped() const;

 private:
  struct Queue;
  std::shared_ptr<Queue> queue_;
};

}  // namespace nanwatch
