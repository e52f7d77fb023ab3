#include "decode/text/line_splitter.h"

#include <algorithm>
#include <utility>

namespace nanwatch {
namespace {

constexpr auto kNowhere = std::string_view::npos;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

// Finds one byte with memchr, and remembers the place until the reader has passed it.
class Finder {
 public:
  Finder(std::string_view bytes, char wanted)
      : bytes_(bytes), wanted_(wanted), next_(bytes.find(wanted)) {}

  std::size_t from(std::size_t at) {
    if (next_ < at) next_ = bytes_.find(wanted_, at);
    return next_;
  }

 private:
  std::string_view bytes_;
  char wanted_;
  std::size_t next_;
};

}  // namespace

std::string_view without_escapes(std::string_view text, std::string& buffer) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::size_t escape = text.find('\x1b');
  if (escape == kNowhere && text.find(kNoBreakSpace) == kNowhere) return text;
  buffer.clear();
  for (; escape != kNowhere; escape = text.find('\x1b')) {
    buffer += text.substr(0, escape);
    std::size_t end = escape + 1;
    if (end < text.size() && (text[end] == '[' || text[end] == '(')) {
      ++end;
      while (end < text.size() && text[end] >= ' ' && text[end] <= '?') ++end;
      ++end;
    }
    text.remove_prefix(std::min(end, text.size()));
  }
  buffer += text;
  if (buffer.find(kNoBreakSpace) == kNowhere) return buffer;
  // A log pasted from a web page or a chat has them for spaces.
  std::size_t kept = 0;
  for (std::size_t at = 0; at < buffer.size(); ++at) {
    const bool is_space = std::string_view(buffer).substr(at).starts_with(kNoBreakSpace);
    buffer[kept++] = is_space ? ' ' : buffer[at];
    if (is_space) ++at;
  }
  buffer.resize(kept);
  return buffer;
}

void LineSplitter::feed(std::string_view bytes, InputCounts& input, const Sink& sink) {
  Finder newline(bytes, '\n');
  Finder carriage_return(bytes, '\r');
  Finder nul(bytes, '\0');
  Finder escape(bytes, '\x1b');
  Finder space(bytes, kNoBreakSpace[0]);
  std::size_t at = 0;
  while (at < bytes.size()) {
    const std::size_t end = std::min({newline.from(at), carriage_return.from(at), nul.from(at)});
    const std::string_view text = bytes.substr(at, end - at);
    if (end == kNowhere) return keep(text, input);
    if (bytes[end] == '\0') {
      keep(text, input);
      at = std::min(bytes.find_first_not_of('\0', end), bytes.size());
      input.nul_bytes += static_cast<std::int64_t>(at - end);
      continue;
    }
    after_return = bytes[end] == '\r';
    if (!partial.empty() || text.size() > kMaxLineBytes) {
      keep(text, input);
      clean_and_emit(std::exchange(partial, {}), !std::exchange(over_limit, false), input, sink);
    } else if (escape.from(at) < end || space.from(at) < end || text.starts_with(kByteOrderMark)) {
      clean_and_emit(text, true, input, sink);
    } else {
      emit(text, true, input, sink);
    }
    if (!after_return) ++newlines;
    at = end + 1;
  }
}

void LineSplitter::finish(InputCounts& input, const Sink& sink) {
  over_limit = false;
  clean_and_emit(std::exchange(partial, {}), false, input, sink);
}

void LineSplitter::keep(std::string_view bytes, InputCounts& input) {
  const std::size_t room = kMaxLineBytes - partial.size();
  if (bytes.size() > room && !std::exchange(over_limit, true)) ++input.cut_lines;
  partial += bytes.substr(0, room);
}

void LineSplitter::clean_and_emit(std::string_view text, bool whole, InputCounts& input,
                                  const Sink& sink) const {
  std::string buffer;
  emit(without_escapes(text, buffer), whole, input, sink);
}

void LineSplitter::emit(std::string_view text, bool whole, InputCounts& input,
                        const Sink& sink) const {
  if (text.empty()) return;
  ++input.lines;
  sink({.text = text, .number = newlines + 1, .returns = after_return, .whole = whole});
}

}  // namespace nanwatch
