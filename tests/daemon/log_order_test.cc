#include <doctest/doctest.h>

#include <vector>

#include "support/replay.h"

namespace nanwatch {
namespace {

TEST_CASE("a truncated log stays before what followed it, though that was rotated since") {
  std::vector<LogState> saved = {
      {.number = 0, .cursor = {.path = "a.log.2", .inode = 1}},
      {.number = 1, .closed = true, .rewritten = true, .cursor = {.path = "a.log", .inode = 2}},
      {.number = 2, .cursor = {.path = "a.log.1", .inode = 2}},
      {.number = 3, .cursor = {.path = "a.log", .inode = 3}}};
  saved[2].summary.follows_truncation = true;
  for (LogState& state : saved) state.summary.segments.emplace_back();
  FileSystem files;
  const LogSet logs(default_parsers_and_rules(), files, LogSet::Keep::kSummaries, saved);
  std::vector<std::uint32_t> order;
  for (const LogView& view : logs.views()) order.push_back(view.number);
  CHECK(order == std::vector<std::uint32_t>{0, 1, 2, 3});
}

}  // namespace
}  // namespace nanwatch
