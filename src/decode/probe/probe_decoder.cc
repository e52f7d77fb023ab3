#include "decode/probe/probe_decoder.h"

#include <cctype>
#include <cmath>
#include <nlohmann/json.hpp>

#include "decode/metrics/json_object.h"
#include "decode/text/line_splitter.h"
#include "decode/text/numbers.h"
#include "record/probe_notes.h"
#include "util/embedded.h"
#include "util/text.h"

namespace nanwatch {

std::span<const EmbeddedFile> built_in_probe_settings();

struct ProbeLogState {
  LineSplitter lines;
  InputCounts input;
  std::optional<Rank> rank;
  std::optional<Rank> world;
  std::string host;
  ProbeNotes notes;
};
BOOST_DESCRIBE_STRUCT(ProbeLogState, (), (lines, input, rank, world, host, notes))

namespace {

constexpr std::string_view kSignature = R"({"nanwatch_probe":)";
constexpr std::string_view kUpdateStart = R"({"update":)";
constexpr std::size_t kEchoesKept = 24;
constexpr std::size_t kMostTextBytes = 1000;
constexpr std::size_t kMostItems = 4096;
constexpr double kGreatestCount = 1e15;

Source probe_source() {
  const TomlTable file =
      TomlTable::parse(built_in_probe_settings()[0].text, "parsers/metrics/probe.toml");
  // It thins out a long log, so its silence proves no stall.
  Source source{.name = std::string(kProbeSource),
                .step_word = "update",
                .buffered = true,
                .rule_overrides = file.table("rules")};
  const TomlTable advice = file.table("advice").value();
  for (const std::string& key : advice.keys()) source.advice[key] = advice.required_text(key);
  return source;
}

bool is_count(std::optional<double> value) { return value >= 0 && value <= kGreatestCount; }

std::optional<LogTime> time_of(std::optional<double> seconds) {
  if (!is_count(seconds)) return std::nullopt;
  return LogTime(Duration(std::llround(*seconds * 1000)));
}

std::optional<double> number_at(const Json& line, const char* key) {
  const auto found = line.find(key);
  if (found == line.end() || !found->is_number()) return std::nullopt;
  return found->get<double>();
}

std::optional<std::int64_t> count_at(const Json& line, const char* key) {
  const std::optional<double> number = number_at(line, key);
  return is_count(number) ? std::optional(static_cast<std::int64_t>(*number)) : std::nullopt;
}

std::optional<Rank> rank_at(const Json& line, const char* key) {
  const std::optional<std::int64_t> count = count_at(line, key);
  return count && *count <= kMaxRank ? std::optional(static_cast<Rank>(*count)) : std::nullopt;
}

std::string text_at(const Json& line, const char* key) {
  return shortened(line.value(key, ""), kMostTextBytes);
}

template <typename T>
std::vector<T> list_at(const Json& line, const char* key) {
  std::vector<T> items = line.value(key, std::vector<T>());
  items.resize(std::min(items.size(), kMostItems));
  return items;
}

ProbeMoment moment_in(const Json& line) {
  return {count_at(line, "update").value_or(0), count_at(line, "batch").value_or(0),
          count_at(line, "epoch").value_or(0)};
}

ProbeEcho echo_in(const Json& line) {
  std::string buffer;
  const std::string printed = text_at(line, "printed");
  ProbeEcho echo{moment_in(line), std::string(without_escapes(printed, buffer))};
  for (std::string_view rest = echo.text; !rest.empty();) {
    double value = 0;
    const bool starts = std::isdigit(static_cast<unsigned char>(rest[0])) != 0;
    const std::size_t length = starts ? read_value(rest, true, value) : 0;
    if (length > 0) echo.numbers.push_back(value);
    rest.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return echo;
}

class ProbeDecoder final : public Decoder {
 public:
  ProbeDecoder(const Source& source, LayoutTable& layouts, ProbeLogState state)
      : source_(source), state_(std::move(state)) {
    const Metric loss{"loss", Role::kLoss};
    const Metric skipped{"skipped", Role::kSkipped};
    const auto room = LayoutTable::Room::kAlways;
    with_loss_ = layouts.intern({.metrics = {loss, skipped}, .primary = 0}, room);
    without_loss_ = layouts.intern({.metrics = {skipped}}, room);
  }

  // A last line without its end is one that the process was killed in, and is never read.
  void feed(std::string_view bytes, RecordSink& sink) override {
    state_.lines.feed(bytes, state_.input, [&](const Line& line) {
      const bool read =
          line.text.starts_with(kUpdateStart) ? read_update(line, sink) : read_note(line, sink);
      if (!read) ++state_.input.unrecognised_lines;
    });
  }

  [[nodiscard]] DecodeReport report() const override {
    return {.input = state_.input,
            .lines_ended = state_.lines.newlines,
            .in_line = !state_.lines.partial.empty()};
  }

  [[nodiscard]] saved::Any save() const override { return saved::Any::of(state_); }

 private:
  [[nodiscard]] Entry entry_of(const Line& line) const {
    return {.source = &source_,
            .worker = {.rank = state_.rank, .world = state_.world, .host = state_.host},
            .line = line.number,
            .text = line.text};
  }

  bool read_update(const Line& line, RecordSink& sink) {
    std::optional<double> update, seconds, loss, skipped;
    const bool sound = read_json_numbers(line.text, [&](std::string_view name, auto value) {
      if (name == "update") update = value;
      if (name == "time") seconds = value;
      if (name == "loss") loss = value;
      if (name == "skipped") skipped = value;
    });
    if (!sound || !is_count(update)) return false;
    const std::array values{loss.value_or(0), skipped.value_or(0)};
    Record record{entry_of(line), loss ? with_loss_ : without_loss_,
                  std::span(values).subspan(loss ? 0 : 1)};
    record.position.step = static_cast<std::int64_t>(*update);
    record.time = time_of(seconds);
    sink.on_record(record);
    return true;
  }

  bool read_note(const Line& line, RecordSink& sink) {
    const Json note = Json::parse(line.text, nullptr, false);
    try {
      if (!note.is_object() || !add_note(note, line.number)) return false;
    } catch (const Json::type_error&) {
      return false;
    }
    Event event{entry_of(line)};
    if (line.text.starts_with(kSignature)) {
      event.kind = EventKind::kStart;
      event.name = kProbeSource;
      event.time = time_of(number_at(note, "time"));
      sink.on_event(event);
    }
    event.kind = EventKind::kSetting;
    event.probe = &state_.notes;
    sink.on_event(event);
    return true;
  }

  bool add_note(const Json& note, std::int64_t line) {
    ProbeNotes& notes = state_.notes;
    if (note.contains("nanwatch_probe")) {
      state_.host = text_at(note, "host");
      state_.rank = rank_at(note, "rank");
      state_.world = rank_at(note, "world");
      notes = {};
    } else if (note.contains("fault")) {
      const auto phase = enum_named<Phase>(text_at(note, "fault"));
      if (!phase) return false;
      notes.fault = ProbeFault{.moment = moment_in(note),
                               .phase = *phase,
                               .shared = note.value("shared", false),
                               .only_skips = note.value("only_skips", false),
                               .module = text_at(note, "module"),
                               .detail = text_at(note, "detail"),
                               .samples = list_at<std::int64_t>(note, "samples"),
                               .line = line};
    } else if (note.contains("bad_weights") && notes.fault) {
      notes.fault->in_weights = true;
    } else if (note.contains("batch_file") && notes.fault) {
      notes.fault->batch_file = text_at(note, "batch_file");
    } else if (note.contains("recovered")) {
      notes.survived = std::exchange(notes.fault, std::nullopt);
    } else if (note.contains("printed")) {
      notes.echoes.push_back(echo_in(note));
      if (notes.echoes.size() > kEchoesKept) notes.echoes.erase(notes.echoes.begin());
    } else if (note.contains("stack")) {
      ProbeStack stack{list_at<std::string>(note, "stack"), note.value("waiting", false), line};
      notes.stack = stack.frames.empty() ? std::nullopt : std::optional(std::move(stack));
    } else if (note.contains("resumed_at")) {
      notes.resumed_at = count_at(note, "resumed_at");
    } else if (note.contains("off")) {
      notes.off = text_at(note, "off");
    } else {
      return false;
    }
    return true;
  }

  const Source& source_;
  ProbeLogState state_;
  const Layout* with_loss_;
  const Layout* without_loss_;
};

}  // namespace

DecoderKind probe_decoder() {
  const auto source = std::make_shared<const Source>(probe_source());
  DecoderKind kind{.name = source->name, .sources = {source.get()}};
  kind.looks_for = [](std::string_view name) { return name.ends_with(".jsonl"); };
  kind.accepts = [](std::string_view /*name*/, std::string_view start) {
    return start.starts_with(kSignature);
  };
  kind.is_certain = true;
  kind.for_run = [source](LayoutTable& layouts) -> DecoderKind::Open {
    return [source, &layouts](const std::string& /*path*/, saved::Any state) {
      return std::make_unique<ProbeDecoder>(*source, layouts, std::move(state.as<ProbeLogState>()));
    };
  };
  return kind;
}

}  // namespace nanwatch
