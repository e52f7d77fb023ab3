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

  Outcome take(std::string_view text, const LinePrefix& prefix, const Line& line);

 private:
  // Which of the fallback's records to try.
  enum class Rules { kWithPosition, kRepeated };

  // A line, and what it was read as.
  struct Reading {
    const Catalog::Entry* entry = nullptr;
    Match head;
    RecordReader::Result result;

    [[nodiscard]] std::string loss_name() const {
      return std::string(result.record.metric(result.record.layout->primary));
    }
  };

  bool take_frames(std::string_view text, const LinePrefix& prefix, const Line& line);
  bool take_record(Rules rules, std::string_view text, const LinePrefix& prefix, const Line& line);
  bool take_heading(std::string_view text, const LinePrefix& prefix, const Line& line);
  bool read(Rules rules, std::string_view text, const LinePrefix& prefix, Reading& reading);
  bool is_other_bar(const Reading& reading, const LinePrefix& prefix);
  // True once lines like `line` have proved themselves; the earlier ones are delivered by then.
  bool passes_trial(Rules rules, const std::string& loss_name, HeldText line);
  void deliver(Reading& reading, std::string_view text, const LinePrefix& prefix,
               std::int64_t line);

  const Catalog& catalog_;
  RecordReader& reader_;
  ParserState& state_;
  RecordAssembler& assembler_;
  BlockReader& blocks_;
};

}  // namespace nanwatch
