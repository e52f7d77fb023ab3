#pragma once

#include <string_view>

#include "decode/text/record_assembler.h"
#include "decode/text/streams.h"

namespace nanwatch {

// Reads records that are spread over several lines: a heading with the position, and then lines of
// values. A block ends at the next thing that is recognised in the same process's output.
class BlockReader {
 public:
  BlockReader(const Catalog& catalog, RecordReader& reader, ParserState& state,
              RecordAssembler& assembler)
      : catalog_(catalog), reader_(reader), state_(state), assembler_(assembler) {}

  // `heading` has matched a record with a `block`.
  void open(const RecordAssembler::Found& heading);
  // Offers a line that means nothing alone; true when it belongs to the open block.
  bool add(std::string_view text, const LinePrefix& prefix);
  // Delivers what has been gathered. The heading still holds for values that come later.
  void flush(ProcessOutput& stream);
  void close(ProcessOutput& stream);
  void close(const LinePrefix& prefix) {
    if (state_.open_blocks > 0) close(stream_of(state_, prefix));
  }

 private:
  [[nodiscard]] std::optional<Catalog::Entry> rule_of(const OpenBlock& block, Match& head) const;

  const Catalog& catalog_;
  RecordReader& reader_;
  ParserState& state_;
  RecordAssembler& assembler_;
};

}  // namespace nanwatch
