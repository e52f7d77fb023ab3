#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "decode/text/line_search.h"
#include "decode/text/prefixed_line.h"
#include "decode/text/record_reader.h"
#include "decode/text/shortcuts/line_shape.h"

namespace nanwatch {

// What the patterns find in a line, as far as that depends on no other line.
struct alignas(64) KnownLine {
  enum class Kind : std::uint8_t {
    kUnknown,
    kRecord,    // `reading` is a trainer's record, and there is nothing else.
    kSearched,  // There are hits(), if any.
  };

  // With kSearched. Their matches are laid out as in this line, but point into an earlier one.
  [[nodiscard]] const LineSearch::Hits& hits() const;
  // How many of its own first bytes this line has filled in.
  [[nodiscard]] std::size_t bytes_in_use() const;

  // Shared by the lines of one shape, so that no core has to fetch them from another. May be null.
  std::shared_ptr<const LineSearch::Hits> shared_hits;
  Kind kind = Kind::kUnknown;
  // With kSearched: `reading` is the first record among the hits or, without hits, the first that
  // the fallback would try.
  bool is_read = false;
  bool has_prefix = false;  // Without one, only the text of `peeled` is set.
  bool has_launcher_prefix = false;
  bool names_error = false;  // With kSearched, as FailureReader::names_error().
  PrefixedLine peeled;
  RecordReading reading;
};

// Spares RE2 the lines that are like earlier ones but for their digits, which is nearly all of
// them. A training line is known by its start, and any other as a whole. One serves one thread.
class KnownLines {
 public:
  struct Context {
    const LinePrefix& outer;
    UsualFormat usual;
    bool wants_tag = false;  // Otherwise a tag is set only where a line may go on in the next.
    bool only_starts = false;
  };

  // Where whole lines are kept, in up to a MiB. A daemon's many runs share their thread's.
  enum class Memory { kThreads, kOwn };

  KnownLines(const Catalog& catalog, RecordReader& reader, Memory memory)
      : catalog_(catalog), reader_(reader), memory_(memory), peeler_(catalog), search_(catalog) {}

  void recall(std::string_view line, const Context& context, KnownLine& known);

  // Offers a training line that `chain` and then `entry` have matched.
  void offer_start(std::string_view line, const PrefixChain& chain, const Catalog::Entry& entry);
  void take_starts_of(const KnownLines& other) { starts_ = other.starts_; }

 private:
  // A match, and where in the line the text begins that was searched for it.
  struct PlacedMatch {
    [[nodiscard]] const Match& in(std::string_view line) {
      match.text = line.data() + at;
      return match;
    }

    std::size_t at = 0;
    Match match;
  };
  struct Prefix : PlacedMatch {
    const PrefixRule* rule = nullptr;
  };
  struct Start {
    std::string shape;
    std::vector<Prefix> prefixes;
    const Catalog::Entry* entry = nullptr;
    PlacedMatch head;
  };
  struct Whole {
    std::uint64_t catalog = 0;  // These two are what it was searched with.
    UsualFormat usual;
    bool is_known = false;
    std::vector<Prefix> prefixes;
    std::shared_ptr<const LineSearch::Hits> hits;
    LineSearch::Hit record;  // As KnownLine::reading; its entry is null without one.
    bool names_error = false;
  };

  static constexpr std::size_t kWholeLinesKept = 1024;

  bool recall_start(std::string_view line, const Context& context, KnownLine& known);
  void recall_whole(std::string_view line, const Context& context, KnownLine& known);
  [[nodiscard]] bool learn_whole(std::string_view line, Whole& whole);
  static void peel(std::span<Prefix> prefixes, std::string_view line, const LinePrefix& outer,
                   bool wants_tag, KnownLine& known);

  const Catalog& catalog_;
  RecordReader& reader_;
  Memory memory_;
  PrefixPeeler peeler_;
  LineSearch search_;
  std::vector<Start> starts_;  // The latest to be learnt or to overtake another come first.
  std::uint64_t offers_ = 0;
  std::uint64_t found_behind_ = 0;  // Lines whose start was not the first to be tried.
  ByLineShape<Whole> own_wholes_{kWholeLinesKept};
};

}  // namespace nanwatch
