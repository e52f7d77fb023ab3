#include "job/job_folder.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>

#include "job/slurm.h"
#include "job/spool_part.h"
#include "model/time.h"
#include "util/error.h"
#include "util/log.h"
#include "util/text.h"

namespace nanwatch {
namespace {

namespace fs = std::filesystem;

// It counts against the job's memory, and data loaders need the same space.
constexpr std::uint64_t kMostInMemory = 16 << 20;

std::string default_run_name() {
  if (const std::string job = own_slurm_job(); !job.empty()) return "job-" + job;
  std::string now = time_text(wall_now()).substr(0, 19);
  std::erase_if(now, [](char c) { return c == '-' || c == ':'; });
  return fmt::format("run-{}-{}", now, ::getpid());
}

// Empty when it cannot be made.
fs::path make_private_folder(std::string_view root) {
  std::string path = fmt::format("{}/nanwatch-XXXXXX", root);
  return ::mkdtemp(path.data()) != nullptr ? path : "";
}

}  // namespace

JobFolder JobFolder::claim(const fs::path& root, const std::string& name) {
  for (int number = 1;; ++number) {
    JobFolder folder{.name = number == 1 ? name : fmt::format("{}-{}", name, number)};
    std::string leaf = shortened(folder.name, 200);
    if (leaf != folder.name) leaf += std::to_string(number);
    std::ranges::replace_if(
        leaf, [](char c) { return std::string_view("/*?[\\").find(c) != std::string::npos; }, '_');
    folder.path = root / (leaf.starts_with('.') ? "_" + leaf : leaf);
    std::error_code problem;
    fs::create_directories(folder.path, problem);
    if (problem) throw Error("cannot make {}: {}", folder.path.string(), problem.message());
    folder.lock = Fd(::open((folder.path / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
    if (!folder.lock) throw Error("cannot write in {}: {}", folder.path.string(), errno_text());
    // Any other failure is a file system without locks, where the name has to be enough.
    if (::flock(folder.lock.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return folder;
  }
}

JobFiles::JobFiles(const fs::path& root, const std::string& name, std::uint64_t spool_limit)
    : folder_{.name = name.empty() ? default_run_name() : name} {
  try {
    folder_ = JobFolder::claim(root, folder_.name);
    if (leaves_room(folder_.path, spool_.free_bytes)) {
      database_ = folder_.path / "nanwatch.db";
    } else {
      log::info("no database is made in {}, whose disk is nearly full", folder_.path.string());
    }
    fs::create_directory(folder_.path / "output");
    spool_.folders.push_back({folder_.path / "output", spool_limit, folder_.path});
  } catch (const std::exception& problem) {
    log::warning("{}; a relaunch will not know of this attempt", problem.what());
  }
  const char* temporary = std::getenv("TMPDIR");
  spare_ = make_private_folder(temporary != nullptr && *temporary != 0 ? temporary : "/tmp");
  if (!spare_.empty()) spool_.folders.push_back({spare_, spool_limit});
  in_memory_ = make_private_folder("/dev/shm");
  if (!in_memory_.empty()) {
    spool_.folders.push_back({in_memory_, std::min(spool_limit, kMostInMemory)});
  }
  spool_.launch = next_launch(spool_.folders.empty() ? fs::path() : spool_.folders.front().path);
}

JobFiles::~JobFiles() {
  std::error_code ignored;
  fs::remove(spare_, ignored);
  fs::remove_all(in_memory_, ignored);
}

}  // namespace nanwatch
