#include "daemon/last_output.h"

#include <cstring>

#include "decode/text/line_splitter.h"
#include "detect/rules/stall.h"

namespace nanwatch {
namespace {

// Just after the last `byte` from `from` on, or `from` if there is none.
std::size_t past_last(char byte, std::string_view text, std::size_t from) {
  const void* found = ::memrchr(text.data() + from, byte, text.size() - from);
  return found == nullptr ? from : static_cast<const char*>(found) - text.data() + 1;
}

}  // namespace

void LastOutput::add(const LogFile& log, std::string_view bytes, WallTime now) {
  constexpr std::size_t kMostQuoted = 200;
  if (log.state.decoder != "text") {
    time_ = now;
    return;
  }
  while (!bytes.empty()) {
    const std::size_t start = past_last('\r', bytes, past_last('\n', bytes, 0));
    std::string buffer;
    const std::string_view line =
        trimmed(without_escapes(bytes.substr(start, 4 * kMostQuoted), buffer));
    if (!line.empty() && !line.starts_with("nanwatch: ")) {
      time_ = now;
      line_ = shortened(line, kMostQuoted);
      return;
    }
    bytes = bytes.substr(0, start == 0 ? 0 : start - 1);
  }
}

void LastOutput::quote_in_stall(Attempt& attempt) const {
  for (Finding& finding : attempt.findings) {
    const bool has_own_line = finding.where && !finding.where->text.empty();
    if (finding.rule == Stall::kName && !has_own_line && !line_.empty())
      finding.summary += fmt::format("; the last line was \"{}\"", line_);
  }
}

}  // namespace nanwatch
