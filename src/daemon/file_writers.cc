#include "daemon/file_writers.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

namespace nanwatch {
namespace {

namespace fs = std::filesystem;

std::string about_process(long pid, std::string_view part) {
  std::ostringstream text;
  text << std::ifstream(fmt::format("/proc/{}/{}", pid, part)).rdbuf();
  return text.str();
}

long parent_of(long pid) {
  constexpr std::string_view kKey = "\nPPid:";
  const std::string status = about_process(pid, "status");
  const std::size_t at = status.find(kKey);
  return at == std::string::npos ? 0 : std::strtol(&status[at + kKey.size()], nullptr, 10);
}

// The tasks of srun are children of a slurmstepd, whose title is "slurmstepd: [JOB.STEP]". The
// batch script's own has other children too, such as a second job's `run`.
bool is_of_job(long pid, pid_t wrapper) {
  const char* job = std::getenv("SLURM_JOB_ID");
  const std::string step = fmt::format("slurmstepd: [{}.", job != nullptr ? job : "none");
  for (; pid > 0; pid = parent_of(pid)) {
    if (pid == wrapper) return true;
    const std::string title = about_process(pid, "cmdline");
    if (title.starts_with(step) && !title.starts_with(step + "batch")) return true;
  }
  return false;
}

// Those of `wanted` that each process has open for writing.
std::multimap<fs::path, long> writers_of(const std::vector<fs::path>& wanted) {
  std::multimap<fs::path, long> writers;
  std::error_code error;
  for (fs::directory_iterator process("/proc", error), end; !error && process != end;
       process.increment(error)) {
    const long pid = std::strtol(process->path().filename().c_str(), nullptr, 10);
    std::error_code gone;
    for (fs::directory_iterator fd(process->path() / "fd", gone); pid > 0 && !gone && fd != end;
         fd.increment(gone)) {
      std::error_code ignored;
      const fs::path target = fs::read_symlink(fd->path(), ignored);
      if (!std::ranges::binary_search(wanted, target)) continue;
      // The link's own permissions are the mode that the file was opened in.
      const fs::perms mode = fs::symlink_status(fd->path(), ignored).permissions();
      if ((mode & fs::perms::owner_write) != fs::perms::none) writers.emplace(target, pid);
    }
  }
  return writers;
}

}  // namespace

JobEvidence::Writer find_writer(const std::vector<std::string>& files, pid_t wrapper) {
  std::vector<fs::path> real;
  for (const std::string& file : files) {
    std::error_code error;
    if (fs::path path = fs::canonical(file, error); !error) real.push_back(std::move(path));
  }
  std::vector<fs::path> sorted = real;
  std::ranges::sort(sorted);
  const std::multimap<fs::path, long> writers = writers_of(sorted);
  for (const fs::path& file : real) {
    bool own = false;
    for (auto [writer, end] = writers.equal_range(file); writer != end; ++writer) {
      const long pid = writer->second;
      if (is_of_job(pid, wrapper)) {
        own = true;
      } else if (!is_of_job(pid, wrapper) && !about_process(pid, "cmdline").empty()) {
        // Asked twice, since a process or its parent may end while its line is traced.
        return JobEvidence::Writer::kOther;
      }
    }
    if (own) return JobEvidence::Writer::kJob;
  }
  return JobEvidence::Writer::kUnknown;
}

}  // namespace nanwatch
