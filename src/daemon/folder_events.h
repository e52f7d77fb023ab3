#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "util/fd.h"

namespace nanwatch {

class Inotify;

// The changes in one run's folders. inotify misses writes from other hosts and may be unavailable
// or full, so its events only shorten the wait for the next poll.
class FolderEvents {
 public:
  enum class Change { kWritten, kEntries, kLost };  // kLost: too many at once, so it names nothing.
  using Listener = std::function<void(const std::string& folder, const std::string& name, Change)>;

  // It must outlive the last drain() of `inotify`.
  FolderEvents(Inotify& inotify, Listener listener);
  FolderEvents(const FolderEvents&) = delete;
  FolderEvents& operator=(const FolderEvents&) = delete;

  void watch(const std::string& folder);

 private:
  Inotify& inotify_;
  Listener listener_;
};

// The one inotify descriptor that all runs share. An event goes only to those that watch its
// folder.
class Inotify {
 public:
  Inotify();

  // Negative when there is no inotify.
  [[nodiscard]] int fd() const { return fd_.get(); }
  void watch(const std::string& folder, const FolderEvents::Listener& listener);
  void drain();

 private:
  void report_loss() const;

  Fd fd_;
  std::map<std::string, std::set<const FolderEvents::Listener*>> listeners_;  // By folder.
  std::multimap<int, std::string> folders_;
};

}  // namespace nanwatch
