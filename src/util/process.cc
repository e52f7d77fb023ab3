#include "util/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <condition_variable>
#include <filesystem>
#include <sstream>

#include "util/error.h"
#include "util/files.h"
#include "util/text.h"

namespace nanwatch {
namespace {

constexpr std::size_t kMostOutput = 1 << 20;

// Keeps reading past the limit, so that a talkative command never blocks.
void collect(Fd& reader, std::string& output, int wait_ms) {
  pollfd wanted{reader.get(), POLLIN, 0};
  if (::poll(&wanted, 1, wait_ms) <= 0) return;
  std::array<char, 65536> buffer{};
  const ssize_t got = ::read(reader.get(), buffer.data(), buffer.size());
  if (got == 0) reader.close();
  if (got > 0 && output.size() < kMostOutput) output.append(buffer.data(), got);
}

}  // namespace

Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("cannot make a pipe: {}", errno_text());
  reader = Fd(ends[0]);
  writer = Fd(ends[1]);
}

pid_t spawn(const Spawn& request) {
  std::vector<std::string> words = request.argv;
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int target = 0; target < 3; ++target) {
    const int source = request.streams.at(target);
    if (source >= 0) posix_spawn_file_actions_adddup2(&actions, source, target);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &request.blocked);
  posix_spawnattr_setflags(
      &attributes,
      static_cast<short>(POSIX_SPAWN_SETSIGMASK | (request.own_group ? POSIX_SPAWN_SETPGROUP : 0)));
  pid_t pid = -1;
  const std::string& program = request.program.empty() ? words.at(0) : request.program;
  const int problem =
      posix_spawnp(&pid, program.c_str(), &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  errno = problem;
  return problem == 0 ? pid : -1;
}

int shell_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

bool is_program(const std::string& name) {
  const auto runnable = [](const std::filesystem::path& path) {
    return ::access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path);
  };
  if (name.find('/') != std::string::npos) return runnable(name);
  const char* path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "/bin:/usr/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (runnable(std::filesystem::path(folder) / name)) return true;
  }
  return false;
}

std::vector<std::string> own_arguments() {
  std::istringstream line(read_small_file("/proc/self/cmdline", SIZE_MAX));
  std::vector<std::string> words;
  for (std::string word; std::getline(line, word, '\0');) words.push_back(word);
  return words;
}

void fill_closed_streams() {
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0) std::ignore = ::open("/dev/null", O_RDWR);
  }
}

CommandResult run_command(const std::vector<std::string>& argv, std::string_view input,
                          Duration limit, const std::stop_token& stop) {
  // A file in memory rather than a pipe: a command that ignores its input cannot block us.
  const Fd in(::memfd_create("nanwatch-input", MFD_CLOEXEC));
  if (!in || !write_all(in.get(), input) || ::lseek(in.get(), 0, SEEK_SET) != 0) {
    return {fmt::format("cannot hold the input of {}: {}", argv[0], errno_text())};
  }
  Pipe out;
  const pid_t pid = spawn(
      {.argv = argv, .streams = {in.get(), out.writer.get(), out.writer.get()}, .own_group = true});
  if (pid < 0) return {fmt::format("cannot run {}: {}", argv[0], errno_text())};
  out.writer.close();

  CommandResult result;
  const auto deadline = std::chrono::steady_clock::now() + limit;
  int status = 0;
  while (::waitpid(pid, &status, WNOHANG) == 0) {
    if (stop.stop_requested() || std::chrono::steady_clock::now() > deadline) {
      ::kill(-pid, SIGKILL);
      ::waitpid(pid, &status, 0);
      result.failure = fmt::format("{} did not finish in {}", argv[0], duration_text(limit));
      return result;
    }
    collect(out.reader, result.output, out.reader ? 50 : 2);
  }
  collect(out.reader, result.output, 0);
  if (status != 0) {
    const std::string said = shortened(result.output.substr(0, result.output.find('\n')), 200);
    result.failure = fmt::format("{} exited with status {}{}{}", argv[0], shell_status(status),
                                 said.empty() ? "" : ": ", said);
  }
  return result;
}

bool pause_for(Duration time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace nanwatch
