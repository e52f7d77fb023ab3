#include "job/terminal.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <array>
#include <cstdlib>

namespace nanwatch {

std::optional<StandInTerminal> StandInTerminal::like(int real) {
  termios settings{};
  if (::tcgetattr(real, &settings) != 0) return std::nullopt;
  constexpr int kFlags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  StandInTerminal terminal{.reader = Fd(::posix_openpt(kFlags))};
  const int reader = terminal.reader.get();
  std::array<char, 64> name{};
  if (!terminal.reader || ::grantpt(reader) != 0 || ::unlockpt(reader) != 0 ||
      ::ptsname_r(reader, name.data(), name.size()) != 0) {
    return std::nullopt;
  }
  terminal.writer = Fd(::open(name.data(), kFlags));
  settings.c_oflag &= ~static_cast<tcflag_t>(OPOST);  // The real one turns \n into \r\n.
  if (::tcsetattr(terminal.writer.get(), TCSANOW, &settings) != 0) return std::nullopt;
  copy_terminal_size(real, reader);
  return terminal;
}

void copy_terminal_size(int from, int to) {
  winsize size{};
  if (::ioctl(from, TIOCGWINSZ, &size) == 0) ::ioctl(to, TIOCSWINSZ, &size);
}

}  // namespace nanwatch
