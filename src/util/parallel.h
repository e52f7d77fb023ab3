#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

namespace nanwatch {

// The cores that this process may run on, which under a scheduler are not all of the node's.
[[nodiscard]] std::size_t usable_cores();

// How many threads the caller may start to help it: none while it shares work with others.
[[nodiscard]] std::size_t spare_threads();

// Adds a thread whose work the caller would otherwise do itself, unless the system has none to
// give, as at a login node's limit of processes.
template <typename Work>
void start_helper(std::vector<std::jthread>& helpers, Work&& work) {
  try {
    helpers.emplace_back(std::forward<Work>(work));
  } catch (const std::system_error&) {
    return;
  }
}

// Hands out each index once, over all threads. Empty when none is left, or a thread has thrown.
using NextIndex = std::function<std::optional<std::size_t>()>;

// Calls `work` on a few threads, this one included, to share the indices below `count`. Throws what
// one of them threw, once all have ended. Called from such a thread, it starts no more.
void in_parallel(std::size_t count, const std::function<void(const NextIndex& next)>& work);

}  // namespace nanwatch
