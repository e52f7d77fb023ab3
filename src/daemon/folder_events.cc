#include "daemon/folder_events.h"

#include <sys/inotify.h>

#include <array>
#include <ranges>

namespace nanwatch {
namespace {

// The user's limit is shared with the job and everything else they run.
constexpr std::size_t kMostFolders = 1024;

}  // namespace

FolderEvents::FolderEvents() : fd_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {}

void FolderEvents::watch(const std::string& folder) {
  if (!fd_ || watched_.size() >= kMostFolders || watched_.contains(folder)) return;
  const int id = ::inotify_add_watch(fd_.get(), folder.c_str(),
                                     IN_MODIFY | IN_CREATE | IN_MOVED_TO | IN_ONLYDIR);
  if (id < 0) return;
  watched_.insert(folder);
  folders_.emplace(id, folder);
}

void FolderEvents::drain(const Listener& listener) {
  alignas(inotify_event) std::array<char, 65536> buffer;
  ssize_t size = 0;
  // A bound, because a busy job can write as fast as this reads.
  for (int reads = 0; reads < 16 && (size = ::read(fd_.get(), buffer.data(), buffer.size())) > 0;
       ++reads) {
    for (const char* at = buffer.data(); at < buffer.data() + size;) {
      const auto* event = reinterpret_cast<const inotify_event*>(at);
      at += sizeof(inotify_event) + event->len;
      const auto [first, last] = folders_.equal_range(event->wd);
      for (const std::string& folder : std::ranges::subrange(first, last) | std::views::values) {
        if ((event->mask & IN_IGNORED) != 0) watched_.erase(folder);
        if (event->len > 0)
          listener(folder, event->name,
                   (event->mask & IN_MODIFY) != 0 ? Change::kWritten : Change::kEntries);
      }
      if ((event->mask & IN_IGNORED) != 0) folders_.erase(event->wd);
    }
  }
}

}  // namespace nanwatch
