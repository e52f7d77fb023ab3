#include "ingest/run_decoders.h"

#include "tail/compression.h"

namespace nanwatch {

RunDecoders::RunDecoders(std::shared_ptr<const ParsersAndRules> parsers_and_rules)
    : parsers_and_rules_(std::move(parsers_and_rules)) {
  for (const DecoderKind& kind : parsers_and_rules_->decoders())
    openers_.push_back(kind.for_run(layouts_));
}

std::string RunDecoders::choose(std::string_view path, std::string_view first_bytes) const {
  const std::string_view name = uncompressed_name(path.substr(path.rfind('/') + 1));
  for (const DecoderKind& kind : parsers_and_rules_->decoders()) {
    if (kind.accepts(name, first_bytes)) return kind.name;
  }
  return "";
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
