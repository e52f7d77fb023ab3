#include "store/scratch_database.h"

#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "util/error.h"

namespace nanwatch {
namespace {

// The database can take gigabytes, and `| head` or Ctrl-C is a usual way to end a command.
constexpr std::array kEndingSignals = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};

// Made beforehand, since a signal handler may not allocate.
struct Leftovers {
  std::string folder;
  std::array<std::string, 4> files;
} leftovers;

void remove_leftovers() {
  for (const std::string& file : leftovers.files) ::unlink(file.c_str());
  ::rmdir(leftovers.folder.c_str());
}

void end_by(int signal) {
  remove_leftovers();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void handle_with(void (*handler)(int)) {
  for (const int signal : kEndingSignals) {
    // What nohup ignores stays ignored.
    if (std::signal(signal, handler) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

}  // namespace

ScratchDatabase::ScratchDatabase() {
  const char* given = std::getenv("TMPDIR");
  const std::string parent = given != nullptr && *given != '\0' ? given : "/tmp";
  std::string folder = parent + "/nanwatch-XXXXXX";
  if (::mkdtemp(folder.data()) == nullptr) {
    throw Error("cannot make a temporary database in {}: {}\n  fix: set TMPDIR, or use --db FILE",
                parent, errno_text());
  }
  path_ = folder + "/series.db";
  leftovers = {folder, {path_, path_ + "-wal", path_ + "-shm", path_ + "-journal"}};
  handle_with(end_by);
}

ScratchDatabase::~ScratchDatabase() {
  remove_leftovers();
  handle_with(SIG_DFL);
}

}  // namespace nanwatch
