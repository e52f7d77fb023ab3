#include <algorithm>
#include <utility>

#include "decode/metrics/json_object.h"
#include "decode/metrics/metric_format.h"
#include "decode/metrics/row_decoder.h"
#include "util/text.h"

namespace nanwatch {

struct JsonLinesState {
  LineSplitter lines;
  InputCounts input;
  StepGatherer::State step;
};
BOOST_DESCRIBE_STRUCT(JsonLinesState, (), (lines, input, step))

// Where reading stands in one object that lists the records under one of its keys.
struct JsonHistoryState {
  std::int64_t depth = 0;
  bool in_string = false;
  bool escaped = false;
  std::string key;    // The latest string of the outer object.
  std::string entry;  // The record so far, without its indentation.
  std::int64_t entry_line = 0;
  InputCounts input;
  StepGatherer::State step;
};
BOOST_DESCRIBE_STRUCT(JsonHistoryState, (),
                      (depth, in_string, escaped, key, entry, entry_line, input, step))

namespace {

// False, with nothing added, when `text` is not an object.
bool add_json_row(std::string_view text, std::int64_t line, StepGatherer& gatherer,
                  std::vector<StepGatherer::Cell>& cells, RecordSink& sink) {
  cells.clear();
  const bool sound = read_json_numbers(text, [&](std::string_view name, auto value) {
    if (const auto id = gatherer.id_of(name)) cells.push_back({*id, value});
  });
  if (sound) gatherer.add_row(cells, line, text, true, sink);
  return sound;
}

class JsonLinesDecoder final : public RowDecoder<JsonLinesState> {
 public:
  using RowDecoder::RowDecoder;

 private:
  void read(Line line, RecordSink& sink) override {
    const std::string_view text = trimmed(line.text);
    if (text.empty() || add_json_row(text, line.number, gatherer_, cells_, sink)) return;
    ++state_.input.unrecognised_lines;
    if (line.whole) gatherer_.report_damage(line.number, "it is not a JSON object", sink);
    // A writer that was killed leaves half a line, and the next one appends to it.
    const std::size_t next = text.find(text.substr(0, text.find(':')), 1);
    if (next != std::string_view::npos)
      add_json_row(text.substr(next), line.number, gatherer_, cells_, sink);
  }

  std::vector<StepGatherer::Cell> cells_;
};

// Cuts the records out of the document as it comes, since it may be large, or only half written.
class JsonHistoryDecoder final : public Decoder {
 public:
  JsonHistoryDecoder(MetricFile file, JsonHistoryState state)
      : history_key_(file.names.history_key()),
        state_(std::move(state)),
        gatherer_(std::move(file.file), file.layouts, std::exchange(state_.step, {})) {}

  void feed(std::string_view bytes, RecordSink& sink) override {
    for (const char byte : bytes) {
      if (byte == '\n') {
        ++state_.input.lines;
        state_.in_string = false;  // No string holds one, so damage ends here.
      }
      const bool is_indent = !state_.in_string && (byte == '\n' || byte == '\r' ||
                                                   (byte == ' ' && state_.entry.ends_with(' ')));
      if (!state_.entry.empty() && !is_indent && state_.entry.size() < kMaxLineBytes)
        state_.entry += byte;
      if (state_.in_string) {
        read_in_string(byte);
      } else {
        read_structure(byte, sink);
      }
    }
  }
  void settle(RecordSink& sink) override { gatherer_.flush(sink); }
  void finish(RecordSink& sink) override { gatherer_.flush(sink); }

  [[nodiscard]] DecodeReport report() const override {
    return metric_report(state_.input, state_.input.lines, !state_.entry.empty(), gatherer_);
  }
  [[nodiscard]] saved::Any save() const override { return saved_with_step(state_, gatherer_); }

 private:
  static constexpr std::int64_t kDepthOfList = 2;

  void read_in_string(char byte) {
    const bool escaped = std::exchange(state_.escaped, false);
    state_.escaped = !escaped && byte == '\\';
    state_.in_string = escaped || byte != '"';
    if (state_.in_string && state_.depth == 1 && state_.key.size() <= history_key_.size())
      state_.key += byte;
  }

  void read_structure(char byte, RecordSink& sink) {
    if (byte == '"') {
      state_.in_string = true;
      if (state_.depth == 1) state_.key.clear();
    } else if (byte == '{' || byte == '[') {
      if (state_.depth++ != kDepthOfList || state_.key != history_key_) return;
      state_.entry = byte;
      state_.entry_line = state_.input.lines + 1;
    } else if ((byte == '}' || byte == ']') && --state_.depth == kDepthOfList &&
               !state_.entry.empty()) {
      if (!add_json_row(state_.entry, state_.entry_line, gatherer_, cells_, sink)) {
        ++state_.input.unrecognised_lines;
        gatherer_.report_damage(state_.entry_line, "it is not a JSON object", sink);
      }
      state_.entry.clear();
    }
  }

  const std::string& history_key_;
  JsonHistoryState state_;
  StepGatherer gatherer_;
  std::vector<StepGatherer::Cell> cells_;
};

bool is_training_row(const MetricNames& names, std::string_view text) {
  bool has_loss = false;
  bool has_counter = false;
  const auto note = [&](std::string_view name, std::optional<double> value) {
    const NameMeaning meaning = names.meaning_of(name);
    has_loss = has_loss || (value && meaning.is_any_loss());
    has_counter = has_counter || (value && meaning.is_counter());
  };
  return read_json_numbers(trimmed(text), note) && has_loss && has_counter;
}

bool starts_as_json_list(const MetricNames& names, bool by_name, std::string_view start) {
  constexpr std::size_t kBytesSearched = 4096;
  start = trimmed(start.substr(0, kBytesSearched));
  if (!by_name || !start.starts_with('[')) return false;
  start.remove_prefix(std::min(start.find('{'), start.size()));
  for (std::size_t end = start.find('}'); end != start.npos; end = start.find('}', end + 1)) {
    if (is_training_row(names, start.substr(0, end + 1))) return true;
  }
  return false;
}

// Whether an early line has a loss and a counter, or the first line is still being written.
bool starts_as_json_lines(const MetricNames& names, bool by_name, std::string_view start) {
  constexpr std::size_t kBytesSearched = std::size_t{32} * 1024;
  if (!by_name) return false;
  if (start.size() < kBytesSearched && start.starts_with('{') &&
      start.find('\n') == std::string_view::npos &&
      !read_json_numbers(start, [](std::string_view, std::optional<double>) {}))
    return true;
  bool found = false;
  const auto look_at = [&](const Line& line) {
    found = found || is_training_row(names, line.text);
  };
  LineSplitter lines;
  InputCounts unused;
  lines.feed(start.substr(0, kBytesSearched), unused, look_at);
  lines.finish(unused, look_at);
  return found;
}

}  // namespace

MetricFormat json_lines_format() {
  return {.name = "jsonl",
          .accepts = starts_as_json_lines,
          .open = [](MetricFile file, saved::Any state) -> std::unique_ptr<Decoder> {
            return std::make_unique<JsonLinesDecoder>(std::move(file),
                                                      std::move(state.as<JsonLinesState>()));
          }};
}

MetricFormat json_list_format() {
  return {.name = "json",
          .accepts = starts_as_json_list,
          .open = [](MetricFile file, saved::Any saved_state) -> std::unique_ptr<Decoder> {
            auto state = std::move(saved_state.as<JsonHistoryState>());
            // A bare list is read as if it stood under the history's key.
            state.depth = std::max<std::int64_t>(state.depth, 1);
            state.key = file.names.history_key();
            return std::make_unique<JsonHistoryDecoder>(std::move(file), std::move(state));
          }};
}

MetricFormat json_history_format() {
  return {.name = "trainer-state",
          .accepts =
              [](const MetricNames& names, bool by_name, std::string_view start) {
                constexpr std::size_t kBytesSearched = 2048;
                return by_name ||
                       (start.starts_with("{\n") &&
                        start.substr(0, kBytesSearched).find('"' + names.history_key() + "\": [") !=
                            start.npos);
              },
          .open = [](MetricFile file, saved::Any state) -> std::unique_ptr<Decoder> {
            return std::make_unique<JsonHistoryDecoder>(std::move(file),
                                                        std::move(state.as<JsonHistoryState>()));
          }};
}

}  // namespace nanwatch
