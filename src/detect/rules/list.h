#pragma once

#include <memory>
#include <vector>

#include "detect/rules/rule.h"

namespace nanwatch {

// Every built-in rule, not yet configured.
[[nodiscard]] std::vector<std::unique_ptr<Rule>> make_built_in_rules();

}  // namespace nanwatch
