#include "render/explain.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "decode/text/found_entry.h"
#include "decode/text/text_decoder.h"
#include "detect/attempts/launches.h"
#include "ingest/log_set.h"
#include "render/launches_text.h"
#include "util/text.h"

namespace nanwatch {
namespace {

constexpr std::size_t kShapesKept = 10000;
constexpr std::size_t kShapesShown = 10;
constexpr std::size_t kShownBytes = 120;

// Lines that differ only in their numbers and padding have one shape.
std::string shape_of(std::string_view text) {
  std::string shape;
  for (const char c : text.substr(0, 2 * kShownBytes)) {
    const bool in_number = (c >= '0' && c <= '9') || (c == '.' && shape.ends_with('N'));
    const char shown = in_number ? 'N' : c;
    if ((!in_number && c != ' ') || !shape.ends_with(shown)) shape += shown;
  }
  return shortened(shape, kShownBytes);
}

class Explainer : public LineSink, public RecordSink {
 public:
  void on_record(const Record& record) override {
    if (record.layout->kind != RecordKind::kValidation) ++records_;
    print(describe(record));
  }

  void on_message(const Message& message) override { print(describe(message)); }

  void on_event(const Event& event) override {
    fmt::print("{:>6}  {}  {}\n", event.line, name_of(event.kind), printable(event.summary));
  }

  void on_unrecognised(std::int64_t line, std::string_view text) override {
    fmt::print("{:>6}  -  {}\n", line, printable(shortened(text, kShownBytes)));
    ++unrecognised_;
    std::string shape = shape_of(text);
    if (shapes_.size() < kShapesKept || shapes_.contains(shape)) {
      ++shapes_.try_emplace(std::move(shape), Shape{.first_line = line}).first->second.count;
    }
  }

  bool summarise() const {
    fmt::print("\n{}; {} matched nothing\n", counted(records_, "training record"),
               counted(unrecognised_, "line"));
    std::vector<std::pair<std::string, Shape>> shapes(shapes_.begin(), shapes_.end());
    std::ranges::stable_sort(shapes, std::greater(), [](const auto& s) { return s.second.count; });
    shapes.resize(std::min(shapes.size(), kShapesShown));
    if (!shapes.empty()) fmt::print("\n count    line  commonest shapes that matched nothing\n");
    for (const auto& [text, shape] : shapes) {
      fmt::print("{:>6}  {:>6}  {}\n", shape.count, shape.first_line, printable(text));
    }
    return records_ > 0;
  }

 private:
  struct Shape {
    std::int64_t count = 0;
    std::int64_t first_line = 0;
  };

  static void print(const FoundEntry& found) {
    std::string text = fmt::format("{:>6}  {} {}", found.line, found.format, found.is);
    for (const auto& [name, value] : found.fields) text += fmt::format("  {}={}", name, value);
    for (std::size_t index = 0; index < found.values.size(); ++index) {
      const std::string& role = found.roles[index].second;
      text += fmt::format("{}{}={}{}", index == 0 ? "  | " : ", ", found.values[index].first,
                          found.values[index].second, role == "other" ? "" : " (" + role + ")");
    }
    fmt::print("{}\n", printable(text));
  }

  std::int64_t records_ = 0;
  std::int64_t unrecognised_ = 0;
  std::map<std::string, Shape> shapes_;
};

// Text goes through a parser of its own, since a decoder does not tell what matched nothing.
void explain_log(const RunDecoders& decoders, LogFile& log, Explainer& explainer) {
  const Catalog& catalog = decoders.parsers_and_rules().catalog();
  std::unique_ptr<Decoder> other;
  LayoutTable layouts;
  ParserCaches caches(catalog, layouts);
  ParserState state;
  const LinePrefix prefix = LinePrefix::of_file(catalog, log.path());
  LogParser parser(caches, prefix, state, explainer);
  std::vector<char> buffer(65536);
  Chunk chunk;
  do {
    chunk = log.follower->read(log.state.cursor, buffer);
    if (chunk.outcome == Chunk::Outcome::kRead && !log.feed(chunk, {})) {
      if (log.named) throw Error("cannot read {}: {}", log.path(), LogFile::kNotALog);
      return;
    }
    if (!other && !chunk.bytes.empty() && log.state.decoder != kTextDecoder)
      other = decoders.open(log.state.decoder, log.path(), {});
    other ? other->feed(chunk.bytes, explainer) : parser.feed(chunk.bytes);
  } while (chunk.outcome == Chunk::Outcome::kDoubtful ||
           (chunk.outcome == Chunk::Outcome::kRead && chunk.more));
  if (chunk.outcome != Chunk::Outcome::kRead && chunk.outcome != Chunk::Outcome::kEnded) {
    throw Error("cannot read {}: {}", log.path(), chunk.reason());
  }
  other ? other->finish(explainer) : parser.finish();
  log.finish({});
}

}  // namespace

bool explain_logs(const RunSpec& spec) {
  const ParsersAndRules& known = *spec.parsers_and_rules;
  FileSystem files;
  const Discovery found =
      discover(files, spec.paths, [&](std::string_view name) { return known.looks_for(name); });
  if (!found.missing.empty())
    throw Error("cannot read {}: there is no such file", found.missing.front());
  LogSet logs(spec.parsers_and_rules, files, LogSet::Keep::kSummaries, {});
  const RunDecoders decoders(spec.parsers_and_rules);
  Explainer explainer;
  for (LogFile* log : logs.adopt(found.logs)) {
    if (found.logs.size() > 1) fmt::print("{}:\n", printable(log->path()));
    explain_log(decoders, *log, explainer);
  }
  const bool any_record = explainer.summarise();
  const std::vector<LogView> views = logs.views();
  const Source* source = leading_source(views, known.rule_book());
  fmt::print("{}", launches_text(find_launches(views, source == nullptr ? "" : source->name)));
  return any_record;
}

}  // namespace nanwatch
