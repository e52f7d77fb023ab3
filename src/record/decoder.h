#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "model/input_counts.h"
#include "record/event.h"
#include "record/record.h"
#include "util/saved.h"

namespace nanwatch {

class RecordSink {
 public:
  virtual ~RecordSink() = default;
  virtual void on_record(const Record& record) = 0;
  virtual void on_event(const Event& event) = 0;
};

// Lines that look like training records but were not read, and the one most worth showing.
struct UnreadRecords {
  std::int64_t count = 0;
  std::int64_t after_last_record = 0;
  bool nonfinite = false;  // The one shown has a loss that is not finite.
  std::int64_t line = 0;
  std::string text;
};

// What a decoder has to say about its file as a whole.
struct DecodeReport {
  InputCounts input;
  std::int64_t lines_ended = 0;  // In the numbers of Entry::line.
  bool in_line = false;          // The next one has begun.
  bool holding = false;          // settle() may deliver something.
  bool tasks_are_nodes = false;  // Each of the launcher's tasks holds several ranks.
  // Of what it could not read, the part most like a training record.
  std::int64_t unread_line = 0;
  std::string unread_text;
  UnreadRecords unread_records;
};

// Turns the bytes of one file into records and events, the same however they are split between
// calls. It does no I/O. Use it from one thread at a time.
class Decoder {
 public:
  virtual ~Decoder() = default;

  virtual void feed(std::string_view bytes, RecordSink& sink) = 0;
  // The file has gone quiet: stop waiting for what might have followed.
  virtual void settle(RecordSink& /*sink*/) {}
  // The file has ended.
  virtual void finish(RecordSink& /*sink*/) {}

  [[nodiscard]] virtual DecodeReport report() const = 0;
  // All that a later decoder needs to go on from here.
  [[nodiscard]] virtual saved::Any save() const = 0;
};

// One kind of file that can be read. Safe on any thread.
struct DecoderKind {
  // Makes the decoder of a file, from what an earlier one saved or from nothing.
  using Open = std::function<std::unique_ptr<Decoder>(const std::string& path, saved::Any state)>;

  std::string name;  // Its decoders' state is saved under it.
  std::vector<const Source*> sources;
  // Whether a file of this name is worth opening when it is found in a folder. Names come without
  // their folder and any suffix of compression.
  std::function<bool(std::string_view name)> looks_for;
  std::function<bool(std::string_view name, std::string_view first_bytes)> accepts;
  bool is_certain = false;  // What it accepts is no text log, whichever parser was asked for.
  // Called once for each run. Its decoders keep their layouts in `layouts`, which outlives them.
  std::function<Open(LayoutTable& layouts)> for_run;
};

}  // namespace nanwatch
