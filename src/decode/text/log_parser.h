#pragma once

#include <array>
#include <string_view>

#include "decode/text/block_reader.h"
#include "decode/text/failure/failure_reader.h"
#include "decode/text/fallback/fallback_reader.h"
#include "decode/text/line_search.h"
#include "decode/text/record_assembler.h"
#include "decode/text/shortcuts/known_lines.h"
#include "decode/text/shortcuts/read_ahead.h"

namespace nanwatch {

// Caches and buffers that make parsing fast and never change its result. One serves one thread,
// for any number of one run's files.
struct ParserCaches {
  ParserCaches(const Catalog& parsers, LayoutTable& layouts)
      : catalog(parsers),
        peeler(parsers),
        search(parsers),
        reader(parsers, layouts),
        known_lines(parsers, reader, KnownLines::Memory::kThreads),
        ahead(parsers, layouts, reader, known_lines) {}
  ParserCaches(const ParserCaches&) = delete;
  ParserCaches& operator=(const ParserCaches&) = delete;
  ~ParserCaches() = default;

  const Catalog& catalog;
  PrefixPeeler peeler;
  LineSearch search;
  RecordReader reader;
  KnownLines known_lines;
  ReadAhead ahead;
  // The prefixes and the rule of the last training line: the next is probably the same.
  PrefixChain chain{};
  const Catalog::Entry* entry = nullptr;
  // Remembering whole lines costs more to start than it saves on a short log.
  std::int64_t lines_before_memo = 2000;
  KnownLine known;
  RecordReader::Result result;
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
  // The prefixes that came off a line.
  struct Peeling {
    PrefixChain chain{};
    // How much of the line was left at each prefix that was guessed and could hide another; else 0.
    std::array<std::uint32_t, kMostPrefixes> guessed_at{};
  };
  // A line without its prefixes, and what the search has found in it.
  struct Searched {
    const std::string_view& text;
    const LinePrefix& prefix;
    const LauncherTag* tag;
    const LineSearch::Hits& hits;
    bool names_error = false;
    const PrefixChain* chain = nullptr;
    RecordReading* reading = nullptr;  // As in KnownLine.
  };

  void feed_alone(std::string_view bytes);
  // `ahead` is null, or what the line was recalled as with the file's prefix and `usual_ahead_`.
  void take_line(const Line& line, KnownLine* ahead);
  // False, with nothing taken, when the lines before it bear on how it is to be read.
  bool take_known(KnownLine& known, const LinePrefix& outer, int depth);
  void take(std::string_view text, const LinePrefix& prefix, int depth, KnownLine& known);
  void take_unknown(std::string_view text, const LinePrefix& prefix, int depth);
  // True when that has already dealt with the whole line.
  bool peel(PrefixedLine& peeled, Peeling& peeling, int depth, bool guessing);
  bool guessed_right(const Peeling& peeling, std::string_view line);
  // Returns what is left of the line, from the next tag on.
  std::string_view take_peeled(const PrefixedLine& peeled, const PrefixChain& chain, int depth);
  void take_searched(const Searched& line, int depth);
  bool take_familiar(const Catalog::Entry& entry, const Match& head, std::string_view text,
                     const LinePrefix& prefix);
  bool take_alone(const RecordAssembler::Found& found, RecordReader::Result& result);
  std::string_view take_tagged(const LauncherTag& tag, std::size_t end, const LinePrefix& inner,
                               int depth);
  void unwrap(const Match& match, std::string_view rest, const LinePrefix& prefix, int depth);
  void release_torn(HeldText& torn, int depth);
  void hold(HeldText& held, std::string_view text, const LinePrefix& prefix);
  bool take_hits(std::string_view text, const Searched& line);
  // `read` is the hit's record if that has been read already, or else null.
  bool take_record(const LineSearch::Hit& hit, const RecordAssembler::Found& found, bool ends_line,
                   RecordAssembler::Beside beside, RecordReading* read);
  bool take_error(const Catalog::Entry& entry, std::string_view text, const LinePrefix& prefix);
  bool take_remainder(std::string_view text, const LinePrefix& prefix, int depth);

  void release_all();

  ParserCaches& caches_;
  const LinePrefix& file_;
  ParserState& state_;

  FailureReader failures_;
  RecordAssembler assembler_;
  BlockReader blocks_;
  FallbackReader fallback_;
  UsualFormat usual_ahead_;
  Line line_;
  LinePrefix redrawn_prefix_;
  std::optional<LinePrefix> torn_before_;
  bool remembers_lines_ = false;
  bool rejoining_ = false;
  bool recognised_ = false;
};

// Whether settle() has anything to do.
[[nodiscard]] bool is_holding(const ParserState& state);

}  // namespace nanwatch
