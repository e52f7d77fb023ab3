#include "ingest/parsers_and_rules.h"

#include <algorithm>

#include "decode/metrics/metric_decoders.h"
#include "decode/probe/probe_decoder.h"
#include "decode/text/text_decoder.h"
#include "tail/compression.h"

namespace nanwatch {
namespace {

// The table of decoders. Text takes almost anything, so it comes last.
std::vector<DecoderKind> all_decoders(std::vector<DecoderKind> kinds, const MetricNames& names,
                                      const Catalog& catalog) {
  kinds.push_back(probe_decoder());
  std::ranges::move(metric_decoders(names, catalog), std::back_inserter(kinds));
  kinds.push_back(text_decoder(catalog));
  return kinds;
}

std::vector<const Source*> sources_of(const std::vector<DecoderKind>& kinds) {
  std::vector<const Source*> sources;
  for (const DecoderKind& kind : kinds)
    sources.insert(sources.end(), kind.sources.begin(), kind.sources.end());
  return sources;
}

std::vector<MessageRule> own_messages(const std::optional<TomlTable>& file) {
  std::vector<MessageRule> messages;
  for (const TomlTable& table : file ? file->tables("message") : std::vector<TomlTable>()) {
    messages.push_back({.kind = EventKind::kWarning,
                        .name = table.required_text("name"),
                        .pattern = Pattern(table.required_text("pattern"), table, "pattern"),
                        .summary = table.text("summary").value_or("")});
    if (messages.back().pattern.found_in("")) {
      throw table.error("pattern", "the pattern matches an empty line", "require some text in it");
    }
  }
  return messages;
}

NameFilter compile_name_filter(const TomlTable& table, std::string_view key) {
  return [pattern = Pattern(table.required_text(key), table, key)](std::string_view name) {
    return pattern.matches_all_of(name);
  };
}

}  // namespace

ParsersAndRules::ParsersAndRules(const Options& options)
    : user_rules_(options.rules_file.empty() ? std::nullopt
                                             : std::optional(TomlTable::load(options.rules_file))),
      catalog_({.folders = options.parser_folders,
                .only_format = options.format,
                .extra_messages = own_messages(user_rules_),
                .built_in_samples = false}),
      format_is_given_(!options.format.empty()),
      decoders_(all_decoders(options.more_decoders, metric_names_, catalog_)),
      rule_book_(sources_of(decoders_), user_rules_, compile_name_filter) {}

bool ParsersAndRules::looks_for(std::string_view name) const {
  return std::ranges::any_of(
      decoders_, [&](const DecoderKind& kind) { return kind.looks_for(uncompressed_name(name)); });
}

}  // namespace nanwatch
