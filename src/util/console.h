#pragma once

#include <memory>
#include <string>

namespace nanwatch {

// Our own stdout and stderr, written on threads of their own: a reader that stalls, or a hung disk
// under a redirection, must not delay detection or an alert. While one exists, it takes the log's
// lines too. What overflows its memory is left out, and counted in the stream once that moves.
class Console {
 public:
  Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  // Waits for what is left to be written, but only a few seconds.
  ~Console();

  // Whole lines for stdout. Safe on any thread.
  void print(std::string lines);

 private:
  class Stream;
  // Shared with threads that may never be released. The same when both go to one file.
  std::shared_ptr<Stream> out_;
  std::shared_ptr<Stream> err_;
};

// Whether two descriptors lead to the same file, pipe or terminal.
[[nodiscard]] bool same_file(int one, int other);

}  // namespace nanwatch
