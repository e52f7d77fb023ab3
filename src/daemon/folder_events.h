#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "util/fd.h"

namespace nanwatch {

// inotify on folders. It misses writes from other hosts and may be unavailable or full, so its
// events only shorten the wait for the next poll.
class FolderEvents {
 public:
  enum class Change { kWritten, kEntries };
  using Listener = std::function<void(const std::string& folder, const std::string& name, Change)>;

  FolderEvents();

  // Negative when there is no inotify.
  [[nodiscard]] int fd() const { return fd_.get(); }
  void watch(const std::string& folder);
  void drain(const Listener& listener);

 private:
  Fd fd_;
  std::set<std::string> watched_;
  std::multimap<int, std::string> folders_;
};

}  // namespace nanwatch
