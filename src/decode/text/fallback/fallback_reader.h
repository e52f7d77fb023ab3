#pragma once

#include <string_view>
#include <vector>

#include "decode/text/block_reader.h"
#include "decode/text/record_assembler.h"

namespace nanwatch {

// Reads the lines that no trainer's parser takes, with the parsers marked `fallback`. The less a
// line says, the more is asked of it. One with a position and a loss is a record at once. One
// without a position, or in a file that is known to be another trainer's, has to recur first.
class FallbackReader {
 public:
  enum class Outcome {
    kUnread,
    kRead,
    kHeading  // It has opened a block, and is counted as unread if nothing comes of that.
  };

  FallbackReader(const Catalog& catalog, RecordReader& reader, ParserState& state,
                 RecordAssembler& assembler, BlockReader& blocks)
      : catalog_(catalog), reader_(reader), state_(state), assembler_(assembler), blocks_(blocks) {}

  // `first` is the line as first_fallback_record(), if it has been read as that already.
  Outcome take(std::string_view text, const LinePrefix& prefix, const Line& line,
               RecordReading* first = nullptr);
  // The same, sooner, for the usual line of a home-made loop. False, with nothing taken, if it may
  // be the rest of an earlier line, or part of a table, a block, a bar or another trainer's log.
  bool take_alone(RecordReading& first, std::string_view text, const LinePrefix& prefix,
                  const Line& line);

 private:
  // Which of the fallback's records to try.
  enum class Rules { kWithPosition, kRepeated };

  bool take_frames(std::string_view text, const LinePrefix& prefix, const Line& line);
  bool take_record(Rules rules, std::string_view text, const LinePrefix& prefix, const Line& line);
  bool take_reading(Rules rules, RecordReading& reading, std::string_view text,
                    const LinePrefix& prefix, const Line& line);
  bool take_heading(std::string_view text, const LinePrefix& prefix, const Line& line);
  bool read(Rules rules, std::string_view text, const LinePrefix& prefix, RecordReading& reading);
  bool is_other_bar(const RecordReading& reading, const LinePrefix& prefix);
  // True once lines like `line` have proved themselves; the earlier ones are delivered by then.
  bool passes_trial(Rules rules, const std::string& loss_name, HeldText line);
  void deliver(RecordReading& reading, std::string_view text, const LinePrefix& prefix,
               std::int64_t line);
  void deliver_with_position(ProcessOutput& stream, const RecordAssembler::Found& found,
                             RecordReader::Result& result);

  const Catalog& catalog_;
  RecordReader& reader_;
  ParserState& state_;
  RecordAssembler& assembler_;
  BlockReader& blocks_;
};

}  // namespace nanwatch
