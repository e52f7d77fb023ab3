#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "job/spool_files.h"
#include "util/fd.h"

namespace nanwatch {

// The folder where `run` keeps one job's output and database. A requeued job gets the same one.
struct JobFolder {
  std::string name;  // As asked for, or with a suffix while another job holds that.
  std::filesystem::path path;
  Fd lock;

  // Makes and locks ROOT/NAME. Throws.
  [[nodiscard]] static JobFolder claim(const std::filesystem::path& root, const std::string& name);
};

// Where one launch under `run` keeps its files: the job's folder, and for when that disk is short
// or fails, a private folder under $TMPDIR and one in memory. A folder that cannot be made is left
// out, since nothing may prevent the launch.
class JobFiles {
 public:
  // Without a name, the run is named after the SLURM job or else the time.
  JobFiles(const std::filesystem::path& root, const std::string& name, std::uint64_t spool_limit);
  JobFiles(const JobFiles&) = delete;
  JobFiles& operator=(const JobFiles&) = delete;
  // Removes the folder in memory, and the one under $TMPDIR if it is empty.
  ~JobFiles();

  [[nodiscard]] const std::string& name() const { return folder_.name; }
  // Empty when there is no place for one.
  [[nodiscard]] const std::string& database() const { return database_; }
  [[nodiscard]] const SpoolSettings& spool() const { return spool_; }

 private:
  JobFolder folder_;
  std::string database_;
  SpoolSettings spool_;
  std::filesystem::path spare_;
  std::filesystem::path in_memory_;
};

}  // namespace nanwatch
