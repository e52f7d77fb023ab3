#include "daemon/folder_events.h"

#include <sys/inotify.h>

#include <array>
#include <ranges>
#include <utility>

namespace nanwatch {
namespace {

// The user's limit is shared with the job and everything else they run.
constexpr std::size_t kMostFolders = 1024;

}  // namespace

FolderEvents::FolderEvents(Inotify& inotify, Listener listener)
    : inotify_(inotify), listener_(std::move(listener)) {}

void FolderEvents::watch(const std::string& folder) { inotify_.watch(folder, listener_); }

Inotify::Inotify() : fd_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {}

void Inotify::watch(const std::string& folder, const FolderEvents::Listener& listener) {
  if (const auto known = listeners_.find(folder); known != listeners_.end()) {
    known->second.insert(&listener);
    return;
  }
  if (!fd_ || listeners_.size() >= kMostFolders) return;
  const int id = ::inotify_add_watch(fd_.get(), folder.c_str(),
                                     IN_MODIFY | IN_CREATE | IN_MOVED_TO | IN_ONLYDIR);
  if (id < 0) return;
  listeners_[folder].insert(&listener);
  folders_.emplace(id, folder);
}

void Inotify::report_loss() const {
  std::set<const FolderEvents::Listener*> all;
  for (const auto& [folder, listeners] : listeners_) all.insert(listeners.begin(), listeners.end());
  for (const auto* listener : all) (*listener)("", "", FolderEvents::Change::kLost);
}

void Inotify::drain() {
  using Change = FolderEvents::Change;
  alignas(inotify_event) std::array<char, 65536> buffer;
  ssize_t size = 0;
  // A bound, because a busy job can write as fast as this reads.
  for (int reads = 0; reads < 16 && (size = ::read(fd_.get(), buffer.data(), buffer.size())) > 0;
       ++reads) {
    for (const char* at = buffer.data(); at < buffer.data() + size;) {
      const auto* event = reinterpret_cast<const inotify_event*>(at);
      at += sizeof(inotify_event) + event->len;
      if ((event->mask & IN_Q_OVERFLOW) != 0) report_loss();
      const auto [first, last] = folders_.equal_range(event->wd);
      for (const std::string& folder : std::ranges::subrange(first, last) | std::views::values) {
        if (event->len > 0) {
          const Change change =
              (event->mask & IN_MODIFY) != 0 ? Change::kWritten : Change::kEntries;
          for (const auto* listener : listeners_.at(folder))
            (*listener)(folder, event->name, change);
        }
        if ((event->mask & IN_IGNORED) != 0) listeners_.erase(folder);
      }
      if ((event->mask & IN_IGNORED) != 0) folders_.erase(event->wd);
    }
  }
}

}  // namespace nanwatch
