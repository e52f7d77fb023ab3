#include "tail/encoding.h"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>

#include "util/error.h"

namespace nanwatch {
namespace {

std::string_view byte_order_mark(Encoding encoding) {
  return encoding == Encoding::kUtf16Little ? "\xff\xfe" : "\xfe\xff";
}

}  // namespace

bool has_signature(std::string_view start) {
  return start.size() >= kSignatureBytes || start.ends_with('\n');
}

Encoding encoding_of(std::string_view start) {
  const auto is_ascii = [&](std::size_t low) {
    const auto byte = static_cast<unsigned char>(start[low]);
    return byte >= '\t' && byte <= '~' && start[low ^ 1] == '\0';
  };
  for (const Encoding encoding : {Encoding::kUtf16Little, Encoding::kUtf16Big}) {
    const std::size_t low = encoding == Encoding::kUtf16Little ? 0 : 1;
    if (start.starts_with(byte_order_mark(encoding)) ||
        (start.size() >= kSignatureBytes && is_ascii(low) && is_ascii(low + 2))) {
      return encoding;
    }
  }
  return Encoding::kUtf8;
}

std::size_t code_unit_bytes(Encoding encoding) { return encoding == Encoding::kUtf8 ? 1 : 2; }

std::size_t convert_utf16(Encoding encoding, std::string_view& input, std::span<char> text) {
  constexpr std::string_view kReplacement = "\xef\xbf\xbd";
  if (input.starts_with(byte_order_mark(encoding))) input.remove_prefix(2);
  const iconv_t converter =
      ::iconv_open("UTF-8", encoding == Encoding::kUtf16Little ? "UTF-16LE" : "UTF-16BE");
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    throw Error("it is UTF-16, which this system's iconv cannot convert: {}", errno_text());
  char* from = const_cast<char*>(input.data());  // iconv only reads it.
  std::size_t left = input.size();
  char* to = text.data();
  std::size_t room = text.size();
  while (left > 0 && ::iconv(converter, &from, &left, &to, &room) == SIZE_MAX && errno == EILSEQ &&
         room >= kReplacement.size()) {
    to = std::ranges::copy(kReplacement, to).out;
    room -= kReplacement.size();
    from += 2;
    left -= 2;
  }
  ::iconv_close(converter);
  input.remove_prefix(input.size() - left);
  return text.size() - room;
}

}  // namespace nanwatch
