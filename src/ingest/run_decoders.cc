#include "ingest/run_decoders.h"

#include "tail/compression.h"

namespace nanwatch {

RunDecoders::RunDecoders(std::shared_ptr<const ParsersAndRules> parsers_and_rules)
    : parsers_and_rules_(std::move(parsers_and_rules)) {
  for (const DecoderKind& kind : parsers_and_rules_->decoders())
    openers_.push_back(kind.for_run(layouts_));
}

std::string RunDecoders::choose(const std::string& path, std::string_view first_bytes,
                                bool named) const {
  const std::string_view name =
      uncompressed_name(std::string_view(path).substr(path.rfind('/') + 1));
  const DecoderKind& text = parsers_and_rules_->decoders().back();
  const bool may_be_text = text.looks_for(name);
  for (const DecoderKind& kind : parsers_and_rules_->decoders()) {
    if (&kind == &text || !kind.accepts(name, first_bytes)) continue;
    const bool text_is_better =
        !kind.is_certain && (may_be_text || named) && text.accepts(name, first_bytes) &&
        (parsers_and_rules_->format_is_given() || has_own_parser(path, first_bytes));
    return text_is_better ? text.name : kind.name;
  }
  const bool is_data =
      !may_be_text || parsers_and_rules_->metric_names().is_data_set(name, first_bytes);
  return (named || !is_data) && text.accepts(name, first_bytes) ? text.name : "";
}

// A parser that was written for a trainer's JSON lines knows more than their names can tell.
bool RunDecoders::has_own_parser(const std::string& path, std::string_view first_bytes) const {
  constexpr std::size_t kBytesTried = std::size_t{32} * 1024;
  struct Finder final : RecordSink {
    void on_record(const Record& record) override { found = found || !record.source->guessed; }
    void on_event(const Event& /*event*/) override {}
    bool found = false;
  } finder;
  const std::unique_ptr<Decoder> decoder = openers_.back()(path, {});
  decoder->feed(first_bytes.substr(0, kBytesTried), finder);
  decoder->settle(finder);
  return finder.found;
}

std::unique_ptr<Decoder> RunDecoders::open(std::string_view name, const std::string& path,
                                           saved::Any state) const {
  const auto& kinds = parsers_and_rules_->decoders();
  try {
    for (std::size_t index = 0; index < kinds.size(); ++index) {
      if (kinds[index].name == name) return openers_[index](path, std::move(state));
    }
    throw Error("there is no decoder named '{}'", name);
  } catch (const Error& problem) {
    throw Error(
        "the database knows {}, but its saved state cannot be used: {}\n  fix: give --db a new "
        "name",
        path, problem.what());
  }
}

}  // namespace nanwatch
