#include "job/spool.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "util/error.h"
#include "util/files.h"
#include "util/log.h"
#include "util/text.h"

namespace nanwatch {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLaunch = "launch";
constexpr std::uint64_t kParts = 8;  // To a full spool.
constexpr std::size_t kLongestHeld = 1 << 20;

// "launch001/part0001.log" and so on, oldest first, with their sizes.
std::map<std::string, std::uint64_t> parts_in(const fs::path& folder) {
  std::map<std::string, std::uint64_t> parts;
  std::error_code problem;
  for (fs::recursive_directory_iterator entry(folder, problem), end; entry != end;
       entry.increment(problem)) {
    const std::string name = entry->path().lexically_relative(folder);
    const std::uint64_t size = entry->file_size(problem);
    if (!problem && name.starts_with(kLaunch) && name.ends_with(".log")) parts[name] = size;
  }
  return parts;
}

void make_room(const fs::path& folder, std::uint64_t allowed) {
  const auto parts = parts_in(folder);
  std::uint64_t total = 0;
  for (const auto& [name, size] : parts) total += size;
  for (const auto& [name, size] : parts) {
    if (total <= allowed) return;
    ::unlink((folder / name).c_str());
    ::rmdir((folder / name).parent_path().c_str());  // If that was its last.
    total -= size;
  }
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

std::string next_launch(const fs::path& folder) {
  long last = 0;
  for (const auto& [name, size] : parts_in(folder)) {
    last = std::max(last, std::strtol(name.c_str() + kLaunch.size(), nullptr, 10));
  }
  return fmt::format("{}{:03}", kLaunch, last + 1);
}

class Spool::Writer {
 public:
  explicit Writer(SpoolSettings settings) : settings_(std::move(settings)) {}

  void add(std::string_view lines) {
    const std::lock_guard lock(mutex_);
    if (waiting_.size() + lines.size() > settings_.memory) {
      lost_ += lines.size();
      return;
    }
    waiting_ += lines;
    changed_.notify_all();
  }

  void flush(Duration limit) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, limit, [&] { return waiting_.empty() && writing_ == 0; });
    if (const std::uint64_t missing = lost_ + waiting_.size() + writing_; missing > 0) {
      log::warning("{} bytes of the job's output could not be spooled, and were not watched",
                   missing);
    }
  }

  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    changed_.notify_all();
  }

  void work() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [&] { return closed_ || !waiting_.empty(); });
      if (closed_) return;
      const std::string batch = std::exchange(waiting_, {});
      writing_ = batch.size();
      lock.unlock();
      const std::size_t unwritten = write(batch);
      lock.lock();
      writing_ = 0;
      lost_ += unwritten;
      changed_.notify_all();
    }
  }

 private:
  [[nodiscard]] std::uint64_t part_size() const { return settings_.limit / kParts; }

  // Returns how much of it found no place.
  std::size_t write(std::string_view batch) {
    while (!batch.empty() && folder_ < settings_.folders.size()) {
      if (file_ && size_ >= part_size()) file_.close();
      if (!file_) open_part();
      const std::size_t end = batch.find_first_of("\r\n", part_size() - size_);
      const std::string_view piece = batch.substr(0, std::min(end, batch.size() - 1) + 1);
      if (file_ && write_all(file_.get(), piece)) {
        size_ += piece.size();
        batch.remove_prefix(piece.size());
      } else if (!move_on()) {
        break;
      }
    }
    return batch.size();
  }

  void open_part() {
    const fs::path& folder = settings_.folders[folder_];
    make_room(folder, settings_.limit - part_size());
    const fs::path path = folder / settings_.launch / fmt::format("part{:04}.log", parts_ + 1);
    ::mkdir(path.parent_path().c_str(), 0777);
    size_ = 0;
    file_ = Fd(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
    if (file_) ++parts_;
  }

  // After a failed write. In the last folder, later output is tried again in case room appears.
  bool move_on() {
    const std::string problem =
        fmt::format("cannot spool in {}: {}", settings_.folders[folder_].string(), errno_text());
    // A line cut short would read as other numbers.
    if (file_ && ::ftruncate(file_.get(), static_cast<off_t>(size_)) != 0) file_.close();
    if (folder_ + 1 == settings_.folders.size()) {
      if (!std::exchange(warned_, true)) log::warning("{}; the job goes on unwatched", problem);
      return false;
    }
    file_.close();
    log::warning("{}; going on in {}", problem, settings_.folders[++folder_].string());
    return true;
  }

  const SpoolSettings settings_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::string waiting_;
  std::size_t writing_ = 0;
  std::uint64_t lost_ = 0;
  bool closed_ = false;

  // Only work() uses these.
  std::size_t folder_ = 0;
  int parts_ = 0;
  Fd file_;
  std::uint64_t size_ = 0;
  bool warned_ = false;
};

Spool::Spool(SpoolSettings settings) : writer_(std::make_shared<Writer>(std::move(settings))) {
  std::thread([writer = writer_] { writer->work(); }).detach();
}

Spool::~Spool() { writer_->close(); }

void Spool::add(std::string_view lines) {
  if (!lines.empty()) writer_->add(lines);
}

void Spool::flush(Duration limit) { writer_->flush(limit); }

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
