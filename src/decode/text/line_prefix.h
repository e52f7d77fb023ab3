#pragma once

#include <boost/describe/class.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "decode/text/catalog.h"
#include "model/position.h"
#include "model/time.h"

namespace nanwatch {

// What a file's name and a line's prefixes say about who printed the line, and when. Inner
// prefixes override outer ones.
struct LinePrefix {
  std::optional<Rank> task;   // A launcher's number for the process that it started.
  std::optional<Rank> local;  // A rank within one node.
  bool local_may_be_global = false;
  std::string host;
  std::string worker;  // Some other identity, such as a process id.
  bool on_stderr = false;

  std::optional<Rank> own_rank;  // Printed by the process itself.
  std::optional<Rank> world;
  std::string own_host;
  std::optional<LogTime> time;

  bool starts_line = false;  // A logger's prefix was seen, so this is no remainder of a torn line.
  bool tears = false;
  bool over_limit = false;  // It gave a rank above kMaxRank.
  bool uncaught = false;    // The line is part of an error that nothing caught.

  [[nodiscard]] static LinePrefix of_file(const Catalog& catalog, std::string_view path);
  void take(const PrefixRule& rule, const Match& match);
  // Reads a rank, or notes that it is past the limit.
  [[nodiscard]] std::optional<Rank> rank_from(std::optional<std::int64_t> number);

 private:
  void take(const Match& match, bool own);
};
BOOST_DESCRIBE_STRUCT(LinePrefix, (),
                      (task, local, host, worker, on_stderr, own_rank, world, own_host, time,
                       starts_line, tears, over_limit, uncaught, local_may_be_global))

// Where `rule`'s prefix next occurs in `text`, or the size of `text`.
[[nodiscard]] std::size_t find_prefix(const PrefixRule& rule, std::string_view text);

// Finds the prefix at the start of a text. One peeler serves one thread.
class PrefixPeeler {
 public:
  explicit PrefixPeeler(const Catalog& catalog) : catalog_(catalog) {}

  // The most preferred one, or null.
  [[nodiscard]] const PrefixRule* peel(std::string_view text, Match& match);
  [[nodiscard]] bool fits(const PrefixRule& rule, std::string_view text, Match& match) const;
  // Whether peel() would give `rule`, which fits. Quicker than asking it.
  [[nodiscard]] bool prefers(const PrefixRule& rule, std::string_view text);

 private:
  const Catalog& catalog_;
  std::vector<int> found_;
};

}  // namespace nanwatch
