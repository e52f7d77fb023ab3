#pragma once

#include <sys/types.h>

#include <optional>

namespace nanwatch {

// The user who holds the other end of an accepted TCP connection. Empty when that end is on another
// machine or has been closed, or the kernel will not say.
[[nodiscard]] std::optional<uid_t> peer_user(int connection);

}  // namespace nanwatch
