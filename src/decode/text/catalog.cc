#include "decode/text/catalog.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "decode/text/shortcuts/match_memo.h"
#include "util/embedded.h"

namespace nanwatch {

std::span<const EmbeddedFile> built_in_parsers();

namespace {

// A trainer's own rules come first: its logger before the bare timestamp that it starts with.
template <typename Rule>
void add_by_preference(std::vector<const Rule*>& rules, const Rule& rule) {
  rules.insert(rule.own ? std::ranges::find(rules, false, &Rule::own) : rules.end(), &rule);
}

}  // namespace

const Pattern& Catalog::Entry::pattern() const {
  if (record != nullptr) return record->pattern;
  return message != nullptr ? message->pattern : prefix->pattern;
}

Catalog::Catalog(Options options) : id_(MatchMemo::new_asker()) {
  if (!options.extra_messages.empty()) {
    formats_.emplace_back(TomlTable::parse("name = 'rules'", "")).messages =
        std::move(options.extra_messages);
  }
  for (const std::string& folder : options.folders) load_folder(folder);
  for (const EmbeddedFile& file : built_in_parsers()) {
    // They come last in each file.
    const std::size_t end =
        options.built_in_samples ? file.text.npos : file.text.find("\n[[sample]]");
    const TomlTable table =
        TomlTable::built_in(file.text.substr(0, end), fmt::format("parsers/{}", file.name));
    if (find(table.required_text("name")) == nullptr) formats_.emplace_back(table);
  }

  for (Format& format : formats_) {
    for (MessageRule& rule : format.messages) {
      for (const Format& giver : formats_) rule.failure.fall_back_on(giver.failure_defaults);
    }
  }

  std::set<std::string_view> trainers;
  for (const Format& format : formats_) {
    if (!format.is_common()) trainers.insert(format.name);
    index(format,
          format.is_common() || options.only_format.empty() || options.only_format == format.name);
  }
  if (!options.only_format.empty() && !trainers.contains(options.only_format)) {
    throw Error(
        "there is no format named '{}'\n  fix: use one of {}, or add one with --parsers DIR",
        options.only_format, fmt::join(trainers, ", "));
  }

  std::vector<const Pattern*> patterns;
  patterns.reserve(prefixes_.size() + entries_.size());
  for (const PrefixRule* rule : prefixes_) patterns.push_back(&rule->pattern);
  prefix_set_ = std::make_unique<PatternSet>(patterns, PatternSet::Where::kAtStart);
  for (const PrefixRule* rule : prefixes_) {
    if (rule->anywhere) entries_.push_back({.prefix = rule});
  }
  patterns.clear();
  for (const Entry& entry : entries_) patterns.push_back(&entry.pattern());
  entry_set_ = std::make_unique<PatternSet>(patterns, PatternSet::Where::kAnywhere);
}

const Format* Catalog::find(std::string_view name) const {
  const auto found = std::ranges::find(formats_, name, &Format::name);
  return found == formats_.end() ? nullptr : &*found;
}

bool Catalog::only_quotes(const MessageRule& rule, std::string_view text,
                          const Match& match) const {
  if (!is_nonfinite(rule.kind) && !rule.failure.sign) return false;
  const std::string_view before = text.substr(0, match.begin);
  const auto quotes = [&](const QuoteRule& quote) {
    return quote.before.found_in(before) && !(quote.unless && quote.unless->found_in(before));
  };
  return std::ranges::any_of(formats_, [&](const Format& format) {
    return std::ranges::any_of(format.quotes, quotes) ||
           (rule.kind == EventKind::kFatal && format.carries_on &&
            format.carries_on->found_in(text.substr(match.end)));
  });
}

void Catalog::load_folder(const std::string& folder) {
  std::error_code problem;
  std::set<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder, problem)) {
    const bool hidden = entry.path().filename().string().starts_with('.');
    if (entry.path().extension() == ".toml" && !hidden) files.insert(entry.path());
  }
  if (files.empty()) {
    throw Error("--parsers {}: {}\n  fix: name a folder that holds *.toml parser files", folder,
                problem ? problem.message() : "no parser file in it");
  }
  for (const auto& file : files) {
    const TomlTable table = TomlTable::load(file);
    if (find(table.required_text("name")) != nullptr) {
      throw table.error("name", "another of your parser files has this name", "rename one");
    }
    formats_.emplace_back(table);
  }
}

void Catalog::index(const Format& format, bool in_use) {
  for (const PrefixRule& rule : format.prefixes) add_by_preference(prefixes_, rule);
  for (const FileRule& rule : format.files) add_by_preference(file_rules_, rule);
  if (!in_use) return;
  for (const auto shape :
       {&LineShapes::table_header, &LineShapes::bar_frame, &LineShapes::training_line}) {
    if (!(line_shapes_.*shape)) line_shapes_.*shape = format.shapes.*shape;
  }
  for (const RecordRule& rule : format.records) {
    (format.guessed ? fallback_records_ : entries_).push_back({.format = &format, .record = &rule});
    if (!format.guessed && rule.kind == RecordKind::kTrain &&
        rule.pattern.text().starts_with('^')) {
      leading_records_.push_back(&rule.pattern);
    }
  }
  for (const MessageRule& rule : format.messages) {
    (rule.failure.traceback == TracebackPart::kError ? traceback_errors_ : entries_)
        .push_back({.format = &format, .message = &rule});
  }
}

}  // namespace nanwatch
