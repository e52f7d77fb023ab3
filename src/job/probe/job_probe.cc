#include "job/probe/job_probe.h"

#include <algorithm>
#include <cstdlib>

#include "util/embedded.h"
#include "util/error.h"
#include "util/files.h"
#include "util/log.h"

namespace nanwatch {

std::span<const EmbeddedFile> probe_files();

namespace {

namespace fs = std::filesystem;

void write_package(const fs::path& folder) {
  fs::create_directories(folder / "nanwatch_probe");
  for (const EmbeddedFile& file : probe_files()) {
    const bool is_top = file.name == "sitecustomize.py";
    replace_file((is_top ? folder : folder / "nanwatch_probe") / file.name, file.text);
  }
}

}  // namespace

JobProbe::JobProbe(const std::string& level, const SpoolSettings& spool) {
  if (level.empty()) return;
  try {
    if (spool.folders.empty()) throw Error("there is no folder to put it in");
    const SpoolFolder& folder = spool.folders.front();
    const fs::path own = fs::absolute(folder.own_files / ".probe").lexically_normal();
    if (own.string().find(':') != std::string::npos)
      throw Error("PYTHONPATH cannot hold the colon in {}", own.string());
    fs::create_directories(own);
    // It holds users' data, and code that the job will run.
    fs::permissions(own, fs::perms::owner_all);
    write_package(own / "python");
    logs_ = fs::absolute(folder.path / spool.launch).lexically_normal();

    std::string path = own / "python";
    if (const char* given = std::getenv("PYTHONPATH"); given != nullptr && *given != 0)
      path += fmt::format(":{}", given);
    ::setenv("PYTHONPATH", path.c_str(), 1);
    ::setenv("NANWATCH_PROBE", level.c_str(), 1);
    ::setenv("NANWATCH_PROBE_LOGS", logs_.c_str(), 1);
    ::setenv("NANWATCH_PROBE_BATCHES", own.c_str(), 1);
  } catch (const std::exception& problem) {
    log::warning("{}; going on without the probe", problem.what());
  }
}

JobProbe::~JobProbe() {
  if (logs_.empty()) return;
  std::error_code problem;
  for (fs::directory_iterator entry(logs_, problem), end; entry != end; entry.increment(problem)) {
    if (entry->path().extension() == ".jsonl") return;
  }
  log::warning(
      "the probe saw no training. It needs PyTorch's optimizers, and a job that keeps PYTHONPATH "
      "and can write to {}",
      logs_.string());
}

}  // namespace nanwatch
