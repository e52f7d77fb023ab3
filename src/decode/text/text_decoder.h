#pragma once

#include <string_view>

#include "decode/text/catalog.h"
#include "record/decoder.h"

namespace nanwatch {

inline constexpr std::string_view kTextDecoder = "text";

// Console logs, read with the parsers in `catalog`, which must outlive the result.
[[nodiscard]] DecoderKind text_decoder(const Catalog& catalog);

}  // namespace nanwatch
