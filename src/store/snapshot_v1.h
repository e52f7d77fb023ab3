#pragma once

#include "util/json.h"

// Version 1 saved each struct as an array of its fields, and enums and rules as numbers. These turn
// such a tree into version 2's. They use none of today's types, so that changing those cannot
// change what an old database means. Both throw std::exception for a tree of another shape.
namespace nanwatch::v1 {

[[nodiscard]] Json convert_log_state(const Json& old);
[[nodiscard]] Json convert_incidents(const Json& old);

}  // namespace nanwatch::v1
