#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "util/enum_names.h"
#include "util/toml_table.h"

namespace nanwatch {

// The capture names that mean something to nanwatch; docs/parsers.md says what.
enum class Group : std::uint8_t {
  kTime,
  kRank,
  kWorld,
  kLocal,
  kHost,
  kWorker,
  kChannel,
  kPartial,
  kJson,
  kRest,
  kEpoch,
  kStep,
  kTotal,
  kPath,
  kTensor,
  kMetric,
  kValue,
  kLossScale,
  kInterval,
  kDirectory,
  kStepsInEpoch,
  kRanks,
  kGroup,
  kEnqueued,
  kCompleted,
  kMaybeGlobal,
};
BOOST_DESCRIBE_ENUM(Group, kTime, kRank, kWorld, kLocal, kHost, kWorker, kChannel, kPartial, kJson,
                    kRest, kEpoch, kStep, kTotal, kPath, kTensor, kMetric, kValue, kLossScale,
                    kInterval, kDirectory, kStepsInEpoch, kRanks, kGroup, kEnqueued, kCompleted,
                    kMaybeGlobal)

inline constexpr std::size_t kMaxCaptures = 15;

class Pattern;

// Where a pattern matched in a text. It holds as well for another text that is laid out alike.
struct Match {
  struct Span {
    std::uint32_t begin;
    std::uint32_t size;
  };

  // Empty when the pattern has no such group or it took no part.
  [[nodiscard]] std::string_view operator[](Group group) const;
  // By its number in the pattern; 0 is the whole match.
  [[nodiscard]] std::string_view capture(int index) const {
    return {text + spans[index].begin, spans[index].size};
  }

  const Pattern* pattern = nullptr;
  const char* text = nullptr;  // What was searched.
  std::size_t begin = 0;
  std::size_t end = 0;  // Where the group `rest` starts, if the pattern has one.
  std::array<Span, kMaxCaptures + 1> spans;
};

// An RE2 pattern over bytes, so that invalid UTF-8 in a line changes nothing. Safe on any thread.
class Pattern {
 public:
  // Throws an Error that points at `key` in `table`.
  Pattern(const std::string& text, const TomlTable& table, std::string_view key);
  // The key's one pattern, or any of its list. Empty when the key is absent.
  [[nodiscard]] static std::optional<Pattern> any_of(const TomlTable& table, std::string_view key);

  [[nodiscard]] bool match_at(std::string_view text, std::size_t at, Match& match) const;
  [[nodiscard]] bool find(std::string_view text, std::size_t from, Match& match) const;
  [[nodiscard]] bool found_in(std::string_view text) const;
  [[nodiscard]] bool starts(std::string_view text) const;
  [[nodiscard]] bool matches_all_of(std::string_view text) const;

  [[nodiscard]] const std::string& text() const;
  // False only if changing a digit of a text to another can never change the match.
  [[nodiscard]] bool tells_digits_apart() const;
  [[nodiscard]] int index_of(Group group) const { return index_[static_cast<std::size_t>(group)]; }
  [[nodiscard]] bool has(Group group) const { return index_of(group) != 0; }
  // Every named capture and its index, in the pattern's order.
  [[nodiscard]] std::vector<std::pair<std::string, int>> names() const;

 private:
  enum class Search : std::uint8_t { kAnywhere, kAtStart, kWhole };
  struct Compiled;

  // `match` may be null.
  bool run(std::string_view text, std::size_t from, Search search, Match* match) const;

  std::shared_ptr<Compiled> compiled_;
  std::uint64_t asker_;  // In MatchMemo.
  int captures_ = 0;
  std::array<std::uint8_t, kCountOf<Group>> index_{};
};

[[gnu::always_inline]] inline std::string_view Match::operator[](Group group) const {
  const int index = pattern->index_of(group);
  return index == 0 ? std::string_view() : capture(index);
}

// Tells in one pass which of many patterns occur. Compiled on first use; then safe on any thread.
class PatternSet {
 public:
  enum class Where { kAtStart, kAnywhere };

  PatternSet(std::vector<const Pattern*> patterns, Where where);
  PatternSet(const PatternSet&) = delete;
  PatternSet& operator=(const PatternSet&) = delete;
  ~PatternSet();

  // Replaces `found` with the indices of the patterns that match, ascending.
  void match(std::string_view text, std::vector<int>& found) const;

 private:
  struct Compiled;
  std::unique_ptr<Compiled> compiled_;
};

}  // namespace nanwatch
