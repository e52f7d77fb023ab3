#pragma once

#include <string>
#include <string_view>

// Our own stdout and stderr. Everything here is safe on any thread.
namespace nanwatch {

// Each takes whole lines. They are written before it returns, unless a BackgroundConsole exists.
void print_to_stdout(std::string lines);
void print_to_stderr(std::string lines);

// While one exists, the two functions above, and so the log, never wait: a reader that stalls, or
// a hung disk under a redirection, must not delay detection or an alert. What overflows its memory
// is left out, and counted on stderr once the stream moves. Make one at a time.
class BackgroundConsole {
 public:
  BackgroundConsole();
  BackgroundConsole(const BackgroundConsole&) = delete;
  BackgroundConsole& operator=(const BackgroundConsole&) = delete;
  // Waits for what is left to be written, but only a few seconds.
  ~BackgroundConsole();
};

// As write_all, but it also waits for a descriptor that someone has made non-blocking.
bool write_waiting(int fd, std::string_view bytes);

// Whether two descriptors lead to the same file, pipe or terminal.
[[nodiscard]] bool same_file(int one, int other);

}  // namespace nanwatch
