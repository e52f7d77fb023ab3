#include <doctest/doctest.h>

#include <algorithm>
#include <random>

#include "decode/parsing.h"
#include "decode/text/shortcuts/match_memo.h"

namespace nanwatch {
namespace {

using Texts = std::vector<std::string>;

// Twice each, since a shape is familiar only the second time.
std::vector<std::string> doubled_samples() {
  std::vector<std::string> logs;
  for (const Format& format : built_in_catalog().formats()) {
    for (const TomlTable& sample : format.samples) {
      const std::string text = sample.required_text("text") + '\n';
      logs.push_back(text + text);
    }
  }
  return logs;
}

TEST_CASE("every built-in parser has samples, and they pass") {
  for (const Format& format : built_in_catalog().formats()) {
    CAPTURE(format.name);
    CHECK_FALSE(format.samples.empty());
    CHECK((format.is_common() || format.advice.contains("diverged")));
    for (const std::string& failure : run_samples(built_in_catalog(), format)) FAIL_CHECK(failure);
  }
}

TEST_CASE("caches change nothing, whatever log they were filled by") {
  ParserCaches used(built_in_catalog(), test_layouts());
  const LinePrefix file;
  for (const std::string& log : doubled_samples()) {
    CAPTURE(log);
    ParserState state;
    Transcript transcript;
    LogParser parser(used, file, state, transcript);
    parser.feed(log);
    parser.finish();
    CHECK(transcript.entries == entries_without_caches(log, 7));
  }
}

TEST_CASE("nor do they when lines differ only in their digits") {
  std::mt19937 chance(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  for (std::string sample : doubled_samples()) {
    std::string log;
    for (int round = 0; round < 5; ++round) {
      log += sample;
      for (char& byte : sample) {
        if (byte >= '0' && byte <= '9' && chance() % 4 == 0)
          byte = static_cast<char>('0' + chance() % 10);
      }
    }
    const Texts cached = entries_of(log);
    const Texts plain = entries_without_caches(log, 40);
    CHECK(cached.size() == plain.size());
    for (std::size_t at = 0; at < std::min(cached.size(), plain.size()); ++at)
      CHECK(cached[at] == plain[at]);
  }
}

TEST_CASE("a pattern tells digits apart when it names some of them") {
  const auto tells = [](const std::string& text) {
    return Pattern(text, TomlTable::parse("", ""), "").tells_digits_apart();
  };
  for (const char* text : {R"(20\d\d)", "[1-9]", "[0-5]", R"(\x31)", "a0-9", R"(\{2})", R"(\[0-9)"})
    CHECK_MESSAGE(tells(text), text);
  for (const char* text :
       {R"(\d{4}-\w{1,3})", "[0-9.]+", "[^a-f0-9]", R"([\x80-\xff]\x08)", R"((?P<top5>\S+))"})
    CHECK_MESSAGE(!tells(text), text);
}

TEST_CASE("a line is whole however its last values are spelled, whatever came before it") {
  for (const char* size : {"9", "0.0", "nan", "-3"}) {
    const std::string log = fmt::format(
        "Epoch 3, batch 1, loss[loss=5, over 7 frames. ], batch size: {}, lr: 1\n", size);
    Parsing parsing;
    parsing.parser().feed(log);
    CHECK_MESSAGE(parsing.transcript.entries.size() == 1, size);
  }
}

TEST_CASE("a bracket in a class, an escape or quoted text opens no group") {
  for (const char* before :
       {R"(\()", "[(]", "[](]", "[^]a]", "[[:punct:](]", R"([\](])", R"(\Q(\E)", "(?:.)", "(?i).",
        "(.)", R"((?P<rank>\x28))", "(.{1}){,2}|."}) {
    const Pattern pattern(before + std::string("(?P<value>x)"), TomlTable::parse("", ""), "");
    Match match;
    CAPTURE(before);
    REQUIRE(pattern.find("(x", 0, match));
    CHECK(match[Group::kValue] == "x");
  }
}

TEST_CASE("what a pattern remembers of a line is right for every other line of its shape") {
  const auto found = [](const Pattern& pattern, const std::string& line) {
    Match match;
    if (!pattern.find(line, 0, match)) return std::string("nothing");
    return fmt::format("{} {} [{}]", match.begin, match.end, match[Group::kValue]);
  };
  for (const char* text : {R"(code (?P<value>\d+))", R"(code (?P<value>13\d))", R"([^0-4]\d$)",
                           R"((?P<value>x)?\x31{2})", R"(\Qe 1\E)", R"([[:alpha:]7]{5}|\067)"}) {
    const Pattern pattern(text, TomlTable::parse("", ""), "");
    const PatternSet set({&pattern}, PatternSet::Where::kAnywhere);
    for (int code = 0; code < 200; ++code) {
      const std::string line = fmt::format("exit code {:03}", code);
      const std::string plainly = found(pattern, line);
      const MatchMemo memo(line);
      std::vector<int> indices;
      set.match(line, indices);
      CAPTURE(text);
      CAPTURE(line);
      CHECK(found(pattern, line) == plainly);
      CHECK(pattern.found_in(line) == (plainly != "nothing"));
      CHECK(indices.empty() == (plainly == "nothing"));
    }
  }
}

TEST_CASE("a bare timestamp on earlier lines does not hide a logger's prefix") {
  CHECK(entries_of("2030-05-07 08:09:10 iter 1: loss 2\n"
                   "2030-05-07 08:09:11,000 INFO [train.py:9] (3/4) Done!\n")
            .back() == "2 finished rank=3 world=4 time=2030-05-07T08:09:11.000");
}

TEST_CASE("line endings, colours and bad bytes change nothing") {
  const Texts expected = {"1 train step=1 | loss=2.5", "2 train step=2 | loss=nan"};
  CHECK(entries_of("iter 1: loss 2.5\niter 2: loss nan\n") == expected);
  CHECK(entries_of("\xEF\xBB\xBFiter 1: loss 2.5\r\niter 2: loss nan\r\n") == expected);
  CHECK(entries_of("\x1b[1;32miter 1: \x1b[0mloss 2.5\n\xFF\xFE iter 2: loss nan") == expected);
  CHECK(entries_of("iter\u00A01:\u00A0loss 2.5\niter 2: loss\u00A0nan\n") == expected);
  CHECK(entries_of("It printed iter 1: loss 2.5 at first.\n> iter 2: loss nan\n") == expected);
}

TEST_CASE("records glued onto one line are all found") {
  CHECK(entries_of("iter 1: loss 2.5iter 2: loss 2.25 Traceback (most recent call last):\n") ==
        Texts{"1 train step=1 | loss=2.5", "1 train step=2 | loss=2.25",
              "1 crashed name=traceback failure=exception role=wrapper"});
}

TEST_CASE("a line torn at any byte by a launcher is joined, past another rank's") {
  const std::string line = "ep 1 train, step 20, ce 1.5e-03, ctc nan, 0.5 sec/step";
  const std::string other = "ep 1 train, step 20, ce 2, 1 sec/step\n";
  const std::string place = "1 train epoch=1 step=20 rank=0";
  const std::string values = " | ce=0.0015 ctc=nan sec/step=0.5";
  for (std::size_t cut = 1; cut < line.size(); ++cut) {
    const std::string head = line.substr(0, cut);
    const std::string tail = line.substr(cut);
    for (const std::string& log :
         {fmt::format("[1,0]<stdout>:{}[1,1]<stdout>:{}[1,0]<stdout>:{}\n", head, other, tail),
          fmt::format("[0] {}[1] {}[0] {}\n", head, other, tail),
          fmt::format("0: {}\n1: {}0: {}\n", head, other, tail)}) {
      CAPTURE(log);
      CHECK(std::ranges::count(entries_of(log), place + values) == 1);
    }
    CAPTURE(head);
    CHECK(entries_of(fmt::format("[1,mpirank:0,algo-1]<stdout>:{}\n{}\n", head, tail)) ==
          Texts{fmt::format("{} host=algo-1{}", place, values)});
  }
}

TEST_CASE("a quiet log gives up what was held, but never half a line") {
  Parsing log;
  log.parser().feed("iter 1: loss 1.5");
  log.parser().settle();
  CHECK(log.transcript.entries.empty());
  log.parser().feed("e-03\n\rEpoch 0:  5%|#| 1/20 [00:01<00:19, 1.00it/s, loss=nan.0]");
  CHECK(is_holding(log.state));
  log.parser().settle();
  const Texts expected = {"1 train step=1 | loss=0.0015", "2 train epoch=0 step=1 | loss=nan"};
  CHECK(log.transcript.entries == expected);
  CHECK(log.read_all("\n") == expected);
}

TEST_CASE("a launcher's number stops being a rank once a task shows several") {
  CHECK(entries_of("1: iter 1: loss 2\n"
                   "1: [rank5]: Traceback (most recent call last):\n"
                   "1: iter 2: loss 2\n") ==
        Texts{"1 train step=1 rank=1 | loss=2",
              "2 crashed rank=5 name=traceback failure=exception role=wrapper",
              "3 train step=2 worker=node 1 | loss=2"});
}

TEST_CASE("one rank's traceback says nothing about a shared console") {
  CHECK(entries_of("[rank5]: Traceback (most recent call last):\niter 2: loss 2\n").back() ==
        "2 train step=2 | loss=2");
}

TEST_CASE("times without a year run on past New Year") {
  Parsing log;
  log.read_all("12/31 23:59:59 - mmengine - INFO - Iter(train) [1/9]  loss: 2\n");
  const auto before = log.state.yearless_time;
  log.read_all("01/01 00:00:01 - mmengine - INFO - Iter(train) [2/9]  loss: 2\n");
  CHECK(log.state.yearless_time == before.value_or(LogTime()) + std::chrono::seconds(2));
}

TEST_CASE("the fallback stands down once a trainer is known, and only training lines tell") {
  const std::string loop = "step=9 loss=1\n";
  const auto thrice = [](const std::string& line) { return line + line + line; };
  CHECK(entries_of(thrice("iter 1: loss 2\n") + loop).size() == 3);
  CHECK(entries_of(thrice("val loss 2\n") + loop).back() == "4 train step=9 | loss=1");
}

TEST_CASE("a second format is read once it has taken over from the first") {
  const std::string first = "iter 1: loss 2\n";
  const std::string known = first + first + first;
  CHECK(entries_of(known + "step=4 loss=1\nstep=5 loss=1\nstep=6 loss=nan\n").size() == 6);
  CHECK(entries_of(known + "step=4 loss=1\nstep=5 loss=1\n" + first + "step=6 loss=1\n").size() ==
        4);
}

TEST_CASE("unrecognised lines are counted, and the likeliest is kept as an example") {
  Parsing log;
  log.read_all("starting\nthe loss is fine\nbye\n");
  CHECK(log.state.input.unrecognised_lines == 3);
  CHECK(log.transcript.unrecognised == std::vector<std::int64_t>{1, 2, 3});
  CHECK(log.state.example.text == "the loss is fine");
}

TEST_CASE("a rank past the limit is dropped and counted") {
  Parsing log;
  CHECK(log.read_all("[1,1048576]<stdout>:iter 1: loss 2\n") == Texts{"1 train step=1 | loss=2"});
  CHECK(log.state.input.over_limit_lines == 1);
}

TEST_CASE("a NaN is still seen after a log has used up every metric name") {
  const Catalog catalog({});
  std::string text;
  for (std::size_t line = 0; line < LayoutTable::kMaxLayouts; ++line) {
    text += fmt::format("iter 1: loss 2, m{}x 1\n", line);
  }
  Parsing log("", catalog);
  CHECK(log.read_all(text + "iter 2: loss nan, new 1\n").back() == "4097 train step=2 | loss=nan");
  CHECK(log.state.input.over_limit_lines == 1);
}

}  // namespace
}  // namespace nanwatch
