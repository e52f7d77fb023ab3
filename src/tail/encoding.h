#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace nanwatch {

enum class Encoding { kUtf8, kUtf16Little, kUtf16Big };

// This many bytes tell a file's encoding and its compression.
inline constexpr std::size_t kSignatureBytes = 4;

// Whether a file's first bytes are enough to go by, or it is better to wait for more.
[[nodiscard]] bool has_signature(std::string_view start);

// UTF-16 is known by its byte order mark, or else by starting with two ASCII characters.
[[nodiscard]] Encoding encoding_of(std::string_view start);

[[nodiscard]] std::size_t code_unit_bytes(Encoding encoding);

// Moves whole characters from the front of `input` into `text` as UTF-8, and returns their size
// there. Half a code unit or surrogate pair stays in `input`. A byte order mark at its front is
// dropped, and a lone surrogate becomes U+FFFD.
[[nodiscard]] std::size_t convert_utf16(Encoding encoding, std::string_view& input,
                                        std::span<char> text);

}  // namespace nanwatch
