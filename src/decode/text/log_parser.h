#pragma once

#include <array>
#include <string_view>

#include "decode/text/block_reader.h"
#include "decode/text/failure/failure_reader.h"
#include "decode/text/fallback/fallback_reader.h"
#include "decode/text/line_search.h"
#include "decode/text/record_assembler.h"
#include "decode/text/shortcuts/line_start_cache.h"
#include "decode/text/shortcuts/read_ahead.h"

namespace nanwatch {

// Caches and buffers that make parsing fast and never change its result. One serves one thread,
// for any number of one run's files.
struct ParserCaches {
  static constexpr std::size_t kMostPrefixes = 8;
  using Chain = std::array<const PrefixRule*, kMostPrefixes + 1>;

  ParserCaches(const Catalog& parsers, LayoutTable& layouts)
      : catalog(parsers), peeler(parsers), search(parsers), reader(parsers, layouts) {}

  const Catalog& catalog;
  PrefixPeeler peeler;
  LineSearch search;
  RecordReader reader;
  LineStartCache line_starts;
  // The prefixes and the rule of the last training line: the next is probably the same.
  Chain chain{};
  const Catalog::Entry* entry = nullptr;
  // A MatchMemo costs more to start than it saves on a short log.
  std::int64_t lines_before_memo = 2000;
};

// Finds the records and messages in the bytes of one log. It is a view over `state`, to be made
// for a read and dropped after it.
class LogParser {
 public:
  // `file` is what the log's name says: LinePrefix::of_file.
  LogParser(ParserCaches& caches, const LinePrefix& file, ParserState& state, LineSink& sink);

  void feed(std::string_view bytes, ReadAhead::Sharing sharing = {});
  // The log has gone quiet: stop waiting for what might have followed. Half a line is still held.
  void settle();
  // The log has ended.
  void finish();

 private:
  // The outermost prefix of a line that may also have cut it.
  struct LauncherTag {
    const PrefixRule* rule = nullptr;
    LinePrefix before;
    LinePrefix after;
    std::string_view text;  // All that follows it.
  };

  // A line, as its prefixes come off.
  struct PrefixedLine {
    // NOLINTNEXTLINE(modernize-pass-by-value): this runs for every line, and a move is not free.
    PrefixedLine(std::string_view line, const LinePrefix& outer) : text(line), prefix(outer) {}

    std::string_view text;
    LinePrefix prefix;
    std::optional<LauncherTag> tag;
    ParserCaches::Chain chain{};
    // How much of the line was left at each prefix that was guessed and could hide another; else 0.
    std::array<std::uint32_t, ParserCaches::kMostPrefixes> guessed_at{};
  };

  void take_line(const Line& line);
  bool take_read_ahead(const Line& line);
  void take(std::string_view text, const LinePrefix& prefix, int depth);
  // True when that has already dealt with the whole line.
  bool peel(PrefixedLine& peeled, int depth, bool guessing);
  bool guessed_right(const PrefixedLine& peeled, std::string_view line);
  // Returns what is left of the line, from the next tag on.
  std::string_view take_peeled(const PrefixedLine& peeled, int depth);
  bool take_as_before(std::string_view text, const LinePrefix& outer);
  bool take_familiar(const Catalog::Entry& entry, const Match& head, std::string_view text,
                     const LinePrefix& prefix);
  bool take_alone(const RecordAssembler::Found& found, RecordReader::Result& result);
  std::string_view take_tagged(const LauncherTag& tag, std::size_t end, const LinePrefix& inner,
                               int depth);
  void unwrap(const Match& match, std::string_view rest, const LinePrefix& prefix, int depth);
  void release_torn(HeldText& torn, int depth);
  void hold(HeldText& held, std::string_view text, const LinePrefix& prefix);
  bool search(std::string_view text, LinePrefix prefix, const ParserCaches::Chain& chain);
  bool take_unclaimed_error(std::string_view text, const LinePrefix& prefix);
  bool take_remainder(std::string_view text, const LinePrefix& prefix, int depth);

  void release_all();

  ParserCaches& caches_;
  const LinePrefix& file_;
  ParserState& state_;

  FailureReader failures_;
  RecordAssembler assembler_;
  BlockReader blocks_;
  FallbackReader fallback_;
  std::optional<ReadAhead> ahead_;
  Line line_;
  std::optional<LinePrefix> torn_before_;
  bool rejoining_ = false;
  bool recognised_ = false;
};

// Whether settle() has anything to do.
[[nodiscard]] bool is_holding(const ParserState& state);

}  // namespace nanwatch
