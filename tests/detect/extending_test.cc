// What it takes to add a decoder or a rule.

#include "detect/rules/list.h"
#include "detect/verdicts.h"
#include "util/files.h"

namespace nanwatch {
namespace {

// A format in which every byte is one step's loss, and 255 is NaN.
class ByteDecoder final : public Decoder {
 public:
  ByteDecoder(const Source& source, const Layout* layout, std::int64_t steps)
      : source_(source), layout_(layout), steps_(steps) {}

  void feed(std::string_view bytes, RecordSink& sink) override {
    for (const unsigned char byte : bytes) {
      const double loss = byte == 255 ? NAN : byte / 8.0;
      ++steps_;
      sink.on_record({{.source = &source_, .position = {.step = steps_}, .line = steps_},
                      layout_,
                      {&loss, 1}});
    }
  }
  [[nodiscard]] DecodeReport report() const override { return {.lines_ended = steps_}; }
  [[nodiscard]] saved::Any save() const override { return saved::Any::of(steps_); }

 private:
  const Source& source_;
  const Layout* layout_;
  std::int64_t steps_;
};

std::shared_ptr<const ParsersAndRules> with_byte_decoder() {
  static const Source kSource{.name = "bytes"};
  DecoderKind kind{.name = "bytes", .sources = {&kSource}, .looks_for = [](std::string_view name) {
                     return name.ends_with(".bin");
                   }};
  kind.accepts = [](std::string_view name, std::string_view) { return name.ends_with(".bin"); };
  kind.for_run = [](LayoutTable& layouts) -> DecoderKind::Open {
    const Layout* layout = layouts.intern({.metrics = {{"loss", Role::kLoss}}, .primary = 0},
                                          LayoutTable::Room::kAlways);
    return [layout](const std::string&, saved::Any state) {
      return std::make_unique<ByteDecoder>(kSource, layout, state.as<std::int64_t>());
    };
  };
  return std::make_shared<const ParsersAndRules>(ParsersAndRules::Options{.more_decoders = {kind}});
}

TEST_CASE("a decoder that knows nothing of text gets a whole verdict, across a restart") {
  const auto known = with_byte_decoder();
  CHECK(known->looks_for("losses.bin.gz"));
  Replay replay(known);
  replay.feed("losses.bin", "\x06\x05\x04\x03\x02\xff");
  replay.restart();
  const Verdict verdict = replay.feed("losses.bin", std::string(60, '\xff')).finish();
  CHECK(verdict.format == "bytes");
  CHECK(gist(verdict) == "diverged at 6 after 5, by value, confirmed, may stop");
}

TEST_CASE("a file that no decoder accepts is not read, and the answer says so") {
  const Verdict verdict = Replay().feed("losses", "\x06\x05\x04\x03\x02\xff").finish();
  CHECK(verdict.latest().status == Status::kUnknown);
  CHECK(alarms_of(verdict) == "warning input");
}

TEST_CASE("each rule has its own file, its table of defaults and its entry in the manual") {
  const auto text_of = [](const std::string& path) {
    return read_small_file(NANWATCH_SOURCE_DIR "/" + path, 1 << 20);
  };
  const std::string defaults = text_of("rules/default.toml");
  const std::string manual = text_of("docs/rules.md");
  for (const auto& rule : make_built_in_rules()) {
    CAPTURE(rule->name);
    CHECK(text_of("src/detect/rules/" + rule->name + ".h").find('"' + rule->name + '"') !=
          std::string::npos);
    CHECK(defaults.find("\n[" + rule->name + "]\n") != std::string::npos);
    CHECK(manual.find("\n| `" + rule->name + "` |") != std::string::npos);
  }
}

TEST_CASE("state is saved by name, and that of an unknown rule is kept") {
  LogState state;
  Segment& segment = state.summary.segments.emplace_back();
  segment.rule_states.of<LogPoint>("retired_rule").line = 7;
  segment.events.push_back({.name = "x", .kind = EventKind::kFatal});
  const std::string bytes =
      encode_snapshot(decode_snapshot(encode_snapshot(state).bytes.whole())).bytes.whole();
  CHECK(decode_snapshot(bytes)
            .summary.segments.at(0)
            .rule_states.copy_of<LogPoint>("retired_rule")
            .line == 7);
  for (const std::string name : {"fatal", "events"}) {
    std::string renamed = bytes;
    renamed.at(renamed.find(name)) = 'X';
    CHECK_THROWS_WITH((void)decode_snapshot(renamed), doctest::Contains("is unknown"));
  }
}

}  // namespace

}  // namespace nanwatch
