#include "job/spool.h"

#include "job/spool_files.h"
#include "util/log.h"

namespace nanwatch {
namespace {

constexpr std::size_t kLongestHeld = 1 << 20;
constexpr std::size_t kLongestWrite = 1 << 20;  // Free space is looked at only between writes.

}  // namespace

Spool::Spool(const SpoolSettings& settings)
    : files_(std::make_shared<SpoolFiles>(settings)),
      writer_(settings.memory, [files = files_](const std::vector<std::string>& pieces,
                                                BackgroundWriter::Dropped /*so_far*/) {
        std::string lines;
        for (const std::string& piece : pieces) {
          lines += piece;
          if (lines.size() < kLongestWrite) continue;
          files->write(lines);
          lines.clear();
        }
        files->write(lines);
      }) {}

void Spool::flush(Duration limit) {
  files_->stage = SpoolFiles::Stage::kJobEnded;
  writer_.wake();
  writer_.flush(limit);
  const std::uint64_t missing =
      writer_.dropped().bytes + writer_.unwritten_bytes() + files_->lost_bytes;
  if (missing > 0) {
    log::warning("{} bytes of the job's output could not be spooled, and were not watched",
                 missing);
  }
}

void Spool::release(Duration limit) {
  files_->stage = SpoolFiles::Stage::kRead;
  writer_.wake();
  writer_.flush(limit);
}

std::string WholeLines::take(std::string_view chunk) {
  // A progress bar never ends its line, and each of its frames starts with a carriage return.
  const std::size_t last = chunk.find_last_of("\r\n");
  if (last == std::string_view::npos) {
    held_ += chunk;
    return held_.size() > kLongestHeld ? finish() : "";
  }
  std::string lines = std::exchange(held_, std::string(chunk.substr(last + 1)));
  return lines.append(chunk.substr(0, last + 1));
}

std::string WholeLines::finish() { return held_.empty() ? "" : std::exchange(held_, {}) + "\n"; }

}  // namespace nanwatch
