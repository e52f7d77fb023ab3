#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "job/spool_files.h"
#include "util/background_writer.h"

namespace nanwatch {

// The copy of a job's output that the watcher reads. Adding to it never waits for a disk.
class Spool {
 public:
  explicit Spool(const SpoolSettings& settings);

  // Takes whole lines. Safe on any thread.
  void add(std::string lines) { writer_.add(std::move(lines)); }
  // Has the files and the free space looked at. Call it often, also while the job is silent.
  void tend() { writer_.wake(); }
  [[nodiscard]] bool left_for_lack_of_room() const { return files_->left_for_lack_of_room; }

  // The job has ended: waits up to `limit` for all to be written, and warns of whatever was not.
  void flush(Duration limit);
  // The watcher has ended too: deletes what was kept on a full disk only for it to read.
  void release(Duration limit);

 private:
  std::shared_ptr<SpoolFiles> files_;
  BackgroundWriter writer_;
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
