#pragma once

#include <string_view>

#include "decode/text/line_search.h"
#include "decode/text/message.h"
#include "decode/text/parser_state.h"
#include "decode/text/record_reader.h"
#include "decode/text/streams.h"

namespace nanwatch {

// A quick test that spares most lines a search.
[[nodiscard]] inline bool mentions_loss(std::string_view text) {
  return text.find("oss") != std::string_view::npos || text.find("OSS") != std::string_view::npos;
}

// Delivers what was found in lines, holding back a record until it is whole: one cut short, one
// whose step is in the next progress bar, and one that will be redrawn.
class RecordAssembler {
 public:
  struct Found {
    const Catalog::Entry& entry;
    const LinePrefix& prefix;
    std::int64_t line;
    std::string_view text;  // From the start of the match.
  };

  enum class Beside { kNothing, kProgressFrame };

  RecordAssembler(const Catalog& catalog, RecordReader& reader, ParserState& state, LineSink& sink);

  // `stream` is that of the prefix.
  void add_record(ProcessOutput& stream, const Found& found, RecordReader::Result& result,
                  Beside beside);
  void add_record(const Found& found, RecordReader::Result& result, Beside beside) {
    add_record(stream_of(state_, found.prefix), found, result, beside);
  }
  // For a record that nothing later can change.
  void add_whole_record(const Found& found, RecordReader::Result& result);
  // Counts a line that nothing could read.
  void pass_over(std::int64_t line, std::string_view text);
  // False when the message does not count where it stands.
  bool add_message(const Found& found, const Match& match);
  // Offers an otherwise unrecognised line to a record that was cut short; true when it is taken.
  bool continue_record(ProcessOutput& stream, std::string_view text, const LinePrefix& prefix);
  void release(ProcessOutput& stream);
  // Whether a progress frame could give a record its step now.
  [[nodiscard]] bool has_bar(const LinePrefix& prefix);

  [[nodiscard]] UsualFormat usual_format() const { return {usual_, settled_}; }
  [[nodiscard]] bool format_is_settled() const { return settled_; }

 private:
  [[nodiscard]] std::optional<Catalog::Entry> rule_of(const HeldRecord& held);
  [[nodiscard]] bool reread(const HeldRecord& held, RecordReader::Result& result);
  void hold_or_deliver(ProcessOutput& stream, const Found& found, RecordReader::Result& result,
                       Beside beside);
  void add_new_validation(ProcessOutput& stream, const Found& found,
                          const RecordReader::Result& result, const Position& position);
  void release(ProcessOutput& stream, std::optional<ProgressFrame> frame);
  void deliver(ProcessOutput& stream, const Found& found, RecordReader::Result& result,
               const std::optional<ProgressFrame>& frame);
  void note_frame(ProcessOutput& stream, const ProgressFrame& frame);
  void fill(Entry& entry, ProcessOutput& stream, const Found& found);
  void count(const Format& format);
  void choose_usual_format();

  const Catalog& catalog_;
  RecordReader& reader_;
  ParserState& state_;
  LineSink& sink_;
  const Format* usual_ = nullptr;
  std::int64_t* usual_count_ = nullptr;
  bool settled_ = false;
};

}  // namespace nanwatch
