#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "decode/text/log_parser.h"

namespace nanwatch {

// A record or a message as names and texts, for a parser's samples and for `check --explain`.
struct FoundEntry {
  using Fields = std::vector<std::pair<std::string, std::string>>;

  std::int64_t line = 0;
  std::string format;
  std::string is;  // The kind of record or message.
  Fields fields;   // Only those that are known: step, rank, a message's captures.
  Fields values;
  Fields roles;
};

[[nodiscard]] FoundEntry describe(const Record& record);
[[nodiscard]] FoundEntry describe(const Message& message);

// Parses each of the format's samples, with every parser in `catalog` competing for it. Returns
// one text, with file and line, for each sample that does not give what it expects.
[[nodiscard]] std::vector<std::string> run_samples(const Catalog& catalog, const Format& format);

}  // namespace nanwatch
