// Line framing: the lines are the same however the bytes are split.

#include <cstdlib>
#include <tuple>
#include <vector>

#include "decode/text/line_splitter.h"

namespace {

auto lines_of(std::string_view bytes, std::size_t chunk) {
  std::vector<std::tuple<std::string, std::int64_t, bool, bool>> lines;
  const auto keep = [&](const nanwatch::Line& line) {
    constexpr std::string_view kNever("\n\r\0\x1b", 4);
    if (line.text.empty() || line.text.find_first_of(kNever) != std::string_view::npos)
      std::abort();
    lines.emplace_back(line.text, line.number, line.returns, line.whole);
  };
  nanwatch::LineSplitter splitter;
  nanwatch::InputCounts input;
  for (std::size_t at = 0; at < bytes.size(); at += chunk) {
    splitter.feed(bytes.substr(at, chunk), input, keep);
  }
  splitter.finish(input, keep);
  return std::tuple(lines, input.lines, input.nul_bytes, input.cut_lines);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  const std::string bytes(data + 1, data + size);
  if (lines_of(bytes, size) != lines_of(bytes, 1 + data[0] % 16)) std::abort();
  return 0;
}
