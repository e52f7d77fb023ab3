#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <vector>

#include "decode/text/found_entry.h"

namespace nanwatch {

inline const Catalog& built_in_catalog() {
  static const Catalog kCatalog({});
  return kCatalog;
}

inline LayoutTable& test_layouts() {
  static LayoutTable layouts;
  return layouts;
}

// Everything that a parser finds, one text for each: "3 train step=7 rank=1 | loss=nan".
class Transcript : public LineSink {
 public:
  void on_record(const Record& record) override { add(describe(record)); }
  void on_message(const Message& message) override { add(describe(message)); }
  void on_unrecognised(std::int64_t line, std::string_view /*text*/) override {
    unrecognised.push_back(line);
  }

  std::vector<std::string> entries;
  std::vector<std::int64_t> unrecognised;

 private:
  void add(const FoundEntry& found) {
    std::string text = fmt::format("{} {}", found.line, found.is);
    for (const auto& [name, value] : found.fields) {
      if (name != "primary") text += fmt::format(" {}={}", name, value);
    }
    if (!found.values.empty()) text += " |";
    for (const auto& [name, value] : found.values) text += fmt::format(" {}={}", name, value);
    entries.push_back(std::move(text));
  }
};

// One log being read.
struct Parsing {
  explicit Parsing(std::string_view path = "", const Catalog& catalog = built_in_catalog())
      : caches(catalog, layouts), file(LinePrefix::of_file(catalog, path)) {}

  [[nodiscard]] LogParser parser() { return {caches, file, state, transcript}; }

  const std::vector<std::string>& read_all(std::string_view bytes) {
    parser().feed(bytes);
    parser().finish();
    return transcript.entries;
  }

  LayoutTable layouts;
  ParserCaches caches;
  LinePrefix file;
  ParserState state;
  Transcript transcript;
};

inline std::vector<std::string> entries_of(std::string_view log) { return Parsing().read_all(log); }

// Reads `log` a few bytes at a time with no cache kept, so that every line takes the slow path.
inline std::vector<std::string> entries_without_caches(std::string_view log, std::size_t chunk,
                                                       const LinePrefix& file = {}) {
  ParserState state;
  Transcript transcript;
  for (std::size_t at = 0; at < log.size(); at += chunk) {
    ParserCaches caches(built_in_catalog(), test_layouts());
    LogParser(caches, file, state, transcript).feed(log.substr(at, chunk));
  }
  ParserCaches caches(built_in_catalog(), test_layouts());
  LogParser(caches, file, state, transcript).finish();
  return transcript.entries;
}

}  // namespace nanwatch
