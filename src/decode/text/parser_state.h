#pragma once

#include <array>
#include <boost/describe/class.hpp>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "decode/text/failure/failure_state.h"
#include "decode/text/line_prefix.h"
#include "decode/text/line_splitter.h"
#include "model/input_counts.h"
#include "util/boxed.h"
#include "util/found_lately.h"

// All that the parser carries from one read of a file to the next. It is plain data, and is saved
// with the offset, so a restart in the middle of a line changes nothing.
namespace nanwatch {

// Text that waits for its continuation.
struct HeldText {
  std::string text;
  std::int64_t line = 0;
  Boxed<LinePrefix> prefix;
};
BOOST_DESCRIBE_STRUCT(HeldText, (), (text, line, prefix))

// A record that a later line may complete, give a step to, or redraw.
struct HeldRecord {
  HeldText from_head;
  std::string format;
  const RecordRule* rule = nullptr;  // Not saved, but found again from the text.
  Position position;  // With the step of a progress frame on the same line, if it has none.
  bool cut = false;
  std::size_t own_length = 0;  // Of the text before anything was joined to it.
  int joins = 0;
};
BOOST_DESCRIBE_STRUCT(HeldRecord, (), (from_head, format, position, cut, own_length, joins))

// A heading, and the lines of values that have followed it.
struct OpenBlock {
  HeldText heading;
  std::string format;
  std::string values;   // Not yet delivered.
  bool pending = true;  // It has changed since it was last read.
  bool delivered = false;
  int strangers = 0;  // Lines in a row that did not belong.
};
BOOST_DESCRIBE_STRUCT(OpenBlock, (), (heading, format, values, pending, delivered, strangers))

struct ProgressFrame {
  std::int64_t step = 0;
  std::int64_t total = 0;
};
BOOST_DESCRIBE_STRUCT(ProgressFrame, (), (step, total))

// The output of one process, as far as launcher prefixes tell processes apart.
struct ProcessOutput {
  std::string label;
  std::string host;
  std::optional<Rank> tied_rank;  // A line of it gave its global rank.
  bool mixed = false;             // Lines of it gave different ranks.
  std::optional<Rank> world;

  std::array<HeldText, 2> torn;  // On stdout and on stderr.
  HeldText loose;                // The last line, if nothing was recognised in it.
  Boxed<HeldRecord> held;
  Boxed<OpenBlock> block;
  std::vector<std::string> columns;  // Of the latest table header.
  std::int64_t steps_in_epoch = 0;   // What the first bar since the epoch's heading counted to.
  std::optional<Rank> record_rank;   // The one rank that its records have named, or -1 for several.
  Position drawn;                    // Of the last redrawn record that was delivered.
  std::int64_t training_total = 0;   // Tells the training bar from others.
  std::optional<ProgressFrame> frame;  // Of the training bar, since the last record.
  std::optional<ProgressFrame> other_frame;
  bool other_is_latest = false;
  // A hash of the validation values that its bar last showed, and whether it has been busy since.
  std::uint64_t validation_shown = 0;
  bool busy_since_shown = false;
  std::set<std::string> awaited;  // Messages whose `follows` has just been seen.
  std::optional<double> epoch;    // From the latest heading,
  std::string epoch_format;       // for the records of this format.
};
BOOST_DESCRIBE_STRUCT(ProcessOutput, (),
                      (label, host, tied_rank, mixed, world, torn, loose, held, drawn,
                       training_total, frame, other_frame, awaited, epoch, epoch_format, block,
                       columns, steps_in_epoch, record_rank, other_is_latest, validation_shown,
                       busy_since_shown))

struct StreamKey {
  Rank task = -1;
  Rank local = -1;
  std::string host;
  std::string worker;
};
BOOST_DESCRIBE_STRUCT(StreamKey, (), (task, local, host, worker))

// Every line looks its stream up, so that makes no string.
struct StreamOrder {
  using is_transparent = void;
  struct View {
    Rank task;
    Rank local;
    std::string_view host;
    std::string_view worker;
  };

  bool operator()(const auto& a, const auto& b) const {
    if (a.task != b.task) return a.task < b.task;
    if (a.local != b.local) return a.local < b.local;
    const int by_host = std::string_view(a.host).compare(b.host);
    return (by_host != 0 ? by_host : std::string_view(a.worker).compare(b.worker)) < 0;
  }
};

// Lines that look like training records, but were not read as any.
struct UnreadLines {
  std::int64_t count = 0;
  std::int64_t in_a_row = 0;  // With no record between them, up to `last_line`.
  std::int64_t last_line = 0;
  HeldText example;  // The first with a non-finite loss, or else the first of the row.
  bool nonfinite = false;
};
BOOST_DESCRIBE_STRUCT(UnreadLines, (), (count, in_a_row, last_line, example, nonfinite))

// What the fallback has learnt about a file.
struct FallbackState {
  std::int64_t lines_with_step = 0;  // Records that gave their step in their own line.
  // Lines that are believed only if they recur, by the name of their loss.
  std::map<std::string, std::vector<HeldText>> on_trial;
  // Losses whose lines give no step, each with the metric that counts instead, if there is one.
  std::map<std::string, std::string> counters;
  UnreadLines unread;
};
BOOST_DESCRIBE_STRUCT(FallbackState, (), (lines_with_step, on_trial, counters, unread))

struct ParserState {
  LineSplitter lines;
  InputCounts input;
  std::map<std::string, std::int64_t> records_by_format;
  std::map<StreamKey, ProcessOutput, StreamOrder> streams;
  std::int64_t torn_texts = 0;          // How many of the streams' `torn` are in use.
  std::int64_t open_blocks = 0;         // And how many of their `block`.
  HeldText redrawn_line;                // The prefix of text that follows a carriage return.
  std::optional<LinePrefix> torn_last;  // That of the line before, if its launcher may have cut it.
  bool tasks_are_nodes = false;         // Each launcher task holds several ranks.
  std::optional<LogTime> yearless_time;  // The latest, to notice New Year.
  HeldText example;                      // The unrecognised line most like a training line.
  std::int64_t last_record_line = 0;     // Validation aside.
  bool last_record_guessed = false;
  FallbackState fallback;
  FailureState failure;
  // Not saved. No stream has held a record or a block since they were last all looked at.
  mutable bool holds_no_record = false;
  FoundLately<std::pair<const StreamKey, ProcessOutput>> streams_found;  // Nor is this.
};
BOOST_DESCRIBE_STRUCT(ParserState, (),
                      (lines, input, records_by_format, streams, torn_texts, open_blocks,
                       redrawn_line, torn_last, tasks_are_nodes, yearless_time, example,
                       last_record_line, last_record_guessed, fallback, failure))

}  // namespace nanwatch
