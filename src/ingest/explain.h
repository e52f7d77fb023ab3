#pragma once

#include <string>

#include "decode/text/catalog.h"

namespace nanwatch {

// Prints what each line of a log matched, then the commonest shapes of line that matched nothing.
// Returns whether there was a training record. Throws when the log cannot be read.
bool explain_log(const Catalog& catalog, const std::string& path);

}  // namespace nanwatch
