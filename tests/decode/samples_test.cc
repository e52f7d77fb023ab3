#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>
#include <random>
#include <ranges>

#include "decode/parsing.h"
#include "util/files.h"
#include "util/saved.h"

namespace nanwatch {
namespace {

std::vector<std::string> lines_of_all_samples() {
  std::vector<std::string> lines;
  for (const Format& format : built_in_catalog().formats()) {
    for (const TomlTable& sample : format.samples) {
      std::string text = sample.required_text("text");
      std::ranges::replace(text, '\r', '\n');
      for (const auto line : std::views::split(text, '\n')) {
        if (!line.empty()) lines.emplace_back(line.begin(), line.end());
      }
    }
  }
  return lines;
}

// Every text that a pattern can meet in a sample: each line, and what is left after each prefix.
std::vector<std::string> texts_of_all_samples() {
  std::vector<std::string> texts;
  PrefixPeeler peeler(built_in_catalog());
  for (const std::string& line : lines_of_all_samples()) {
    Match match;
    for (std::string_view text = without_indent(line);;
         text = without_indent(text.substr(match.end))) {
      texts.emplace_back(text);
      if (peeler.peel(text, match) == nullptr) break;
    }
  }
  return texts;
}

TEST_CASE("every built-in pattern is exercised by a sample") {
  const std::vector<std::string> texts = texts_of_all_samples();
  for (const Format& format : built_in_catalog().formats()) {
    const auto check = [&](const Pattern& pattern, const auto& among, const auto& fits) {
      CHECK_MESSAGE(std::ranges::any_of(among, fits), format.name, " has no sample for ",
                    pattern.text());
    };
    const auto check_found = [&](const Pattern& pattern) {
      check(pattern, texts, [&](const std::string& text) { return pattern.found_in(text); });
    };
    for (const RecordRule& rule : format.records) check_found(rule.pattern);
    for (const MessageRule& rule : format.messages) check_found(rule.pattern);
    for (const PrefixRule& rule : format.prefixes) {
      check(rule.pattern, texts,
            [&](const std::string& text) { return rule.pattern.starts(text); });
    }
    for (const FileRule& rule : format.files) {
      check(rule.pattern, format.samples, [&](const TomlTable& sample) {
        return rule.pattern.found_in(sample.text("file").value_or(""));
      });
    }
  }
}

TEST_CASE("the built-in parsers pass the checks that a user's get") {
  const Catalog checked({.folders = {NANWATCH_SOURCE_DIR "/parsers"}});
  CHECK(checked.entries().size() == built_in_catalog().entries().size());
}

TEST_CASE("nothing but samples follows a built-in parser's first sample") {
  for (const auto& file : std::filesystem::directory_iterator(NANWATCH_SOURCE_DIR "/parsers")) {
    if (file.path().extension() != ".toml") continue;
    const std::string text = read_small_file(file, 1 << 20);
    CAPTURE(file);
    CHECK(TomlTable::parse(text.substr(text.find("\n[[sample]]")), "").keys() ==
          std::vector<std::string>{"sample"});
  }
}

// Neighbouring sample lines, repeated so that caches fill, and now and then cut, torn or glued.
std::string mixed_log(const std::vector<std::string>& lines, std::mt19937& chance) {
  const std::array<std::string_view, 5> tags = {"", "", "0: ", "[1,2]<stdout>:", "[3] "};
  const std::string_view tag = tags[chance() % tags.size()];
  const std::size_t home = chance() % lines.size();
  std::string log;
  for (int count = 0; count < 30; ++count) {
    std::string line = lines[(chance() % 8 == 0 ? chance() : home + chance() % 4) % lines.size()];
    for (char& byte : line) {
      if (byte >= '0' && byte <= '9' && chance() % 8 == 0)
        byte = static_cast<char>('0' + chance() % 10);
    }
    const std::size_t cut = chance() % line.size();
    const auto harm = chance() % 16;
    if (harm == 0) line.resize(cut);
    if (harm == 1) line.erase(0, cut);
    if (harm == 2) line.insert(cut, '\n' + std::string(tag));
    if (harm == 3) line.insert(cut, tag);
    log += std::string(tag) + line + (harm == 4 ? "" : harm == 5 ? "\r" : "\n");
  }
  return log;
}

// The first entry in which they differ.
void check_same(const std::vector<std::string>& entries, const std::vector<std::string>& plain) {
  const auto [got, wanted] = std::ranges::mismatch(entries, plain);
  CHECK((got == entries.end() ? "" : *got) == (wanted == plain.end() ? "" : *wanted));
}

// A whole line is remembered when its shape comes again, so the log is repeated with other digits.
std::string repeated(std::string log, int times, std::mt19937& chance) {
  std::string all;
  for (int round = 0; round < times; ++round) {
    all += log;
    for (char& byte : log) {
      if (byte >= '0' && byte <= '9' && chance() % 8 == 0)
        byte = static_cast<char>('0' + chance() % 10);
    }
  }
  return all;
}

TEST_CASE("no cache or shortcut changes what mixed, cut and torn lines give") {
  const std::vector<std::string> lines = lines_of_all_samples();
  ParserCaches used(built_in_catalog(), test_layouts());
  used.lines_before_memo = 0;
  const LinePrefix file;
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 chance(seed);
    const std::string log = repeated(mixed_log(lines, chance), 3, chance);
    ParserState state;
    Transcript cached;
    LogParser parser(used, file, state, cached);
    parser.feed(log);
    parser.finish();
    CAPTURE(seed);
    CAPTURE(log);
    check_same(cached.entries, entries_without_caches(log, 16));
  }
}

TEST_CASE("lines that other threads have read ahead give what one thread gives") {
  const std::vector<std::string> lines = lines_of_all_samples();
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 chance(seed);
    std::string piece = mixed_log(lines, chance);
    for (const std::string_view extra : {"\x1b[31m", "\xC2\xA0", "\r\n", "\n\n\r"})
      piece.insert(chance() % piece.size(), extra);
    piece.insert(chance() % piece.size(), 3, '\0');
    const ReadAhead::Sharing sharing{1 + chance() % 3, 1 + chance() % 600};
    Parsing alone;
    Parsing shared;
    for (int round = 0; round < 12; ++round) {
      const std::string bytes = piece.substr(chance() % piece.size()) + repeated(piece, 2, chance);
      alone.parser().feed(bytes);
      shared.parser().feed(bytes, sharing);
    }
    CAPTURE(seed);
    check_same(shared.transcript.entries, alone.transcript.entries);
    CHECK(saved::encode(shared.state) == saved::encode(alone.state));
  }
}

TEST_CASE("records, bars and warnings are all recalled ahead, wherever the blocks end") {
  using Kind = KnownLine::Kind;
  struct Case {
    std::string_view form;
    Kind kind;
    std::size_t hits;
    bool is_record;
  };
  const std::vector<Case> cases = {
      {"[1,3]<stdout>:iter {}: loss 2\n", Kind::kRecord, 0, true},
      {"[1,3]<stdout>:step={} loss=2.5 lr=0.1\r\n", Kind::kSearched, 0, true},
      {" 10%|#  | {}/1000 [00:05<00:45,  2.00it/s]\r", Kind::kSearched, 1, false},
      {"\x1b[33mdata.py:{}: UserWarning: slow\x1b[0m\n", Kind::kSearched, 0, false}};
  for (const Case& each : cases) {
    std::string log;
    for (int step = 100; step < 160; ++step) log += fmt::format(fmt::runtime(each.form), step);
    Parsing taught;
    taught.caches.lines_before_memo = 0;
    taught.read_all(log);
    const auto& counts = taught.state.records_by_format;
    const Format* format =
        counts.empty() ? nullptr : built_in_catalog().find(counts.begin()->first);
    for (std::size_t block_bytes = 1; block_bytes < 100; block_bytes += 7) {
      LineSplitter lines;
      InputCounts input;
      int unknown = 0;
      taught.caches.ahead.feed(
          log, {taught.file, {format, format != nullptr && !format->guessed}}, {2, block_bytes},
          lines, input, [&](const Line& line, KnownLine* known) {
            if (known == nullptr || known->kind != each.kind || known->hits().size() != each.hits) {
              ++unknown;
            } else if (each.is_record) {
              CHECK(known->reading.result.record.position.step == 99 + line.number);
              CHECK(known->peeled.prefix.task == 3);
            }
          });
      CAPTURE(each.form);
      CHECK(input.lines == 60);
      CHECK(unknown <= 3);  // Each thread passes over the first line of a shape.
    }
  }
}

TEST_CASE("a record keeps its own values when it releases a held one") {
  CHECK(entries_of(" 10%|#  | 10/100 [00:05<00:45,  2.00it/s]\n"
                   "{'loss': 2.5, 'grad_norm': 0.5, 'epoch': 0.1}\n"
                   "{'loss': 2.25, 'grad_norm': nan, 'epoch': 0.2}\n")
            .back() == "3 train epoch=0.2 | loss=2.25 grad_norm=nan");
}

}  // namespace
}  // namespace nanwatch
