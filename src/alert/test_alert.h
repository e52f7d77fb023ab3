#pragma once

#include <vector>

#include "alert/destination.h"

namespace nanwatch {

// Tries each destination once and prints a line about it. Returns whether all took the test.
[[nodiscard]] bool send_test_alert(const std::vector<Destination>& destinations);

}  // namespace nanwatch
