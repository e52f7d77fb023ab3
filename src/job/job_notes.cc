#include "job/job_notes.h"

#include <fmt/core.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <future>
#include <thread>

#include "util/text.h"

namespace nanwatch {

std::string exit_note(int status) {
  constexpr int kKilled = 128;
  const int signal = status - kKilled;
  return fmt::format("nanwatch: the job ended with status {}{}\n", status,
                     signal > 0 && signal <= SIGSYS
                         ? fmt::format(" (signal {}, {})", signal, ::strsignal(signal))
                         : "");
}

void keep_note(const std::string& folder, const std::string& note) {
  if (folder.empty()) return;
  std::packaged_task<void()> append([path = folder + "/nanwatch.txt", line = printable(note)] {
    std::ofstream(path, std::ios::app) << "nanwatch: " << line << '\n';
  });
  const std::future<void> written = append.get_future();
  std::thread(std::move(append)).detach();
  std::ignore = written.wait_for(std::chrono::seconds(1));
}

}  // namespace nanwatch
