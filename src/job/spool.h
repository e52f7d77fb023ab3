#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "model/time.h"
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

// The name of this launch's own folder inside `folder`: "launch002" after one earlier launch.
[[nodiscard]] std::string next_launch(const std::filesystem::path& folder);

struct SpoolSettings {
  // Tried in order: when one cannot be written to, the rest of the output goes to the next.
  std::vector<std::filesystem::path> folders;
  std::string launch;
  std::uint64_t limit = 1 << 30;  // Of the files in one folder. The oldest go first.
  std::size_t memory = 64 << 20;  // For output that waits for a slow disk.
};

// The copy of a job's output that the watcher reads. Adding to it never waits for a disk.
class Spool {
 public:
  explicit Spool(SpoolSettings settings);
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool();

  // Takes whole lines. Safe on any thread.
  void add(std::string_view lines);

  // Waits up to `limit` for all to be written, and warns of whatever was not.
  void flush(Duration limit);

 private:
  class Writer;
  std::shared_ptr<Writer> writer_;  // Shared with a thread that a hung disk may never release.
};

// Holds back the unfinished end of one stream, so that another stream's lines never land inside it.
class WholeLines {
 public:
  // What can be spooled now.
  [[nodiscard]] std::string take(std::string_view chunk);
  // What is left, as a line.
  [[nodiscard]] std::string finish();

 private:
  std::string held_;
};

}  // namespace nanwatch
