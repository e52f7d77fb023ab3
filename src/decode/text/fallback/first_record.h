#pragma once

#include <string_view>

#include "decode/text/catalog.h"

namespace nanwatch {

// The length of the first frame, in a line that has lost the carriage returns between several of a
// bar's. Otherwise 0.
[[nodiscard]] std::size_t first_glued_frame(const Catalog& catalog, std::string_view text);

// The first of the fallback's records with a position that `text` could be. Null if there is none,
// or if that depends on the lines before it.
[[nodiscard]] const Catalog::Entry* first_fallback_record(const Catalog& catalog,
                                                          std::string_view text, Match& head);

}  // namespace nanwatch
