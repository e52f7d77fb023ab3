#include "ingest/explain.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "decode/text/description.h"
#include "tail/discovery.h"
#include "tail/follower.h"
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

class Explainer : public EntrySink {
 public:
  void on_record(const Record& record) override {
    if (record.layout->kind != RecordKind::kValidation) ++records_;
    print(describe(record));
  }

  void on_message(const Message& message) override { print(describe(message)); }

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

  static void print(const Description& found) {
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

}  // namespace

bool explain_log(const Catalog& catalog, const std::string& path) {
  FileSystem files;
  const auto info = files.stat(path);
  const bool pipe = path == kStandardInput || (info && info->kind == FileKind::kPipe);
  Follower follower(files, pipe ? Follower::Medium::kPipe : Follower::Medium::kLocal);
  ParseScratch scratch(catalog);
  ParserState state;
  Explainer explainer;
  const LinePrefix origin = LinePrefix::of_file(catalog, path);
  LogParser parser(scratch, origin, state, explainer);
  std::vector<char> buffer(65536);
  Chunk chunk{.cursor = {.path = path}};
  do {
    chunk = follower.read(chunk.cursor, buffer);
    parser.feed(chunk.bytes);
  } while (chunk.outcome == Chunk::Outcome::kRead && chunk.more);
  if (chunk.outcome != Chunk::Outcome::kRead && chunk.outcome != Chunk::Outcome::kEnded) {
    throw Error("cannot read {}: {}", path, chunk.reason());
  }
  parser.finish();
  return explainer.summarise();
}

}  // namespace nanwatch
