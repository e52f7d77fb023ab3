// Lines, numbers, pairs and times: the parts that know no format.

#include <doctest/doctest.h>
#include <fmt/ranges.h>

#include <bit>
#include <cmath>
#include <random>

#include "decode/text/line_splitter.h"
#include "decode/text/numbers.h"
#include "decode/text/pairs.h"
#include "model/time.h"

namespace nanwatch {
namespace {

using namespace std::string_view_literals;
using Texts = std::vector<std::string>;

Texts lines_of(const std::vector<std::string_view>& reads, InputCounts& input) {
  Texts lines;
  const auto keep = [&](const Line& line) {
    lines.push_back(fmt::format("{}:{}{}", line.number, line.text, line.whole ? "" : "..."));
  };
  LineSplitter splitter;
  for (const std::string_view bytes : reads) splitter.feed(bytes, input, keep);
  splitter.finish(input, keep);
  return lines;
}

std::string pairs_of(std::string_view text, const PairSyntax& syntax = {}) {
  Texts pairs;
  for (const Pair& pair : scan_pairs(text, syntax)) {
    pairs.push_back(fmt::format("{}={}", pair.name, pair.value));
  }
  return fmt::format("{}", fmt::join(pairs, "; "));
}

TEST_CASE("a read may end anywhere without changing the lines") {
  const auto log =
      "\xEF\xBB\xBFloss=1.5e-03\r\n\x1b[31mloss=\0\0\0nan\x1b[0m\n\n\rone\rtwo\nlast"sv;
  const Texts expected = {"1:loss=1.5e-03", "2:loss=nan", "4:one", "4:two", "5:last..."};
  for (std::size_t first = 0; first <= log.size(); ++first) {
    for (std::size_t second = first; second <= log.size(); ++second) {
      CAPTURE(first);
      CAPTURE(second);
      InputCounts input;
      CHECK(lines_of({log.substr(0, first), log.substr(first, second - first), log.substr(second)},
                     input) == expected);
      CHECK(input.nul_bytes == 3);
    }
  }
}

TEST_CASE("a line past the limit is cut and counted once, and the next is whole") {
  const std::string fits(kMaxLineBytes, 'a');
  const std::string log = fits + '\n' + fits + "bbb\nnext\n";
  for (const std::size_t cut : {std::size_t{0}, kMaxLineBytes, 2 * kMaxLineBytes + 2}) {
    InputCounts input;
    const std::string_view bytes = log;
    const bool same = lines_of({bytes.substr(0, cut), bytes.substr(cut)}, input) ==
                      Texts{"1:" + fits, "2:" + fits + "...", "3:next"};
    CHECK(same);
    CHECK(input.cut_lines == 1);
  }
}

TEST_CASE("every spelling of a non-finite value is read, and no word that starts like one") {
  for (const char* text : {"nan", "-nan", "+nan", "NaN", "NAN", "nan.0"}) {
    CHECK_MESSAGE(std::isnan(value_of(text).value_or(0)), text);
  }
  for (const char* text : {"inf", "INF", "inf.0", "Infinity"}) CHECK(value_of(text) == INFINITY);
  CHECK(value_of("-Infinity") == -INFINITY);
  double value = 0;
  for (const char* text : {"info", "nanoGPT", "nan_count", "2.13.0", "2030-05-07", "", "-"}) {
    CHECK_MESSAGE(read_value(text, false, value) == 0, text);
  }
}

TEST_CASE("clocks are seconds, sizes are bytes, and counters may have commas") {
  CHECK(value_of("26:01:02.5") == 93662.5);
  CHECK(value_of("1.5KiB") == 1536);
  CHECK(value_of("-633.") == -633);
  CHECK(value_of("1,020.5") == 1020.5);
  CHECK(counter_of("1,200,000") == 1200000);
  CHECK_FALSE(counter_of("12a"));
  CHECK_FALSE(counter_of("99999999999999999999"));
}

TEST_CASE("a short decimal is what read_value gives, for any digits") {
  std::mt19937 chance(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  int read_quickly = 0;
  for (std::string line :
       {"a=1 b=-2.5, c=3.1415e-04 d=12e+3 e=1.E5 f=7. g=-0.0 h=123456789.012345 i=4e-21 j=9.5e22",
        "a=1,200 b=1:02:03 c=7.4GB d=1.2.3 e=2031-04-02 f=1.#INF00 g=5e h=5e- i=.5 j=+5 k=1e100",
        "a=0.1234567890123456 b=nan32 c=1-2 d=--3 e=2K f=3, g=4,5 h=top1 5",
        "a=[1.5] b=(2) c={3e-04} d=4.\t e=5.] f=1e-2 g=1e+20 h=1.2345e-19 i=-7e+00, j=1.e+01 "
        "k=6,"}) {
    for (int round = 0; round < 300; ++round) {
      for (char& byte : line) {
        if (byte >= '0' && byte <= '9') byte = static_cast<char>('0' + chance() % 10);
      }
      for (std::size_t at = 0; at < line.size(); ++at) {
        const std::string_view rest = std::string_view(line).substr(at);
        double quick = 0;
        const std::size_t length = read_short_decimal(rest, quick);
        if (length == 0) continue;
        ++read_quickly;
        double usual = 0;
        if (read_value(rest, round % 2 == 0, usual) != length ||
            std::bit_cast<std::uint64_t>(usual) != std::bit_cast<std::uint64_t>(quick))
          FAIL_CHECK(rest);
      }
    }
  }
  CHECK(read_quickly > 3000);
}

TEST_CASE("the scanner names values as the syntax says") {
  CHECK(pairs_of("loss=0.5, lr:   1e-3, note=none") == "loss=0.5; lr=0.001");
  CHECK(pairs_of("{'loss': 'nan', \"a/b\": 2}") == "loss=nan; a/b=2");
  CHECK(pairs_of("time 3.5ms loss 2 (2.25) acc 7", {.assign = " "}) == "time=3.5; loss=2; acc=7");
  CHECK(pairs_of("tps: 6,120", {.separators = {}, .thousands = true}) == "tps=6120");
  CHECK(pairs_of("0.5 sec/step, over 9 frames",
                 {.assign = " ", .fillers = {"over"}, .value_first = true}) ==
        "sec/step=0.5; frames=9");
  CHECK(pairs_of("top 5 0.25", {.assign = " ", .one_per_field = true}) == "top 5=0.25");
  CHECK(pairs_of("loss[a=1], tot[a=2], b=3", {.brackets = true}) == "a=1; tot/a=2; b=3");
  CHECK(pairs_of("dev: a 1 b 2 time: 3", {.assign = ": ", .labels = true}) ==
        "dev/a=1; dev/b=2; time=3");
}

TEST_CASE("the scanner stops at its limits") {
  std::string many;
  for (std::size_t index = 0; index <= kMaxPairs; ++index) many += "a=1,";
  CHECK(scan_pairs(many, {}).size() == kMaxPairs);
  CHECK(pairs_of(std::string(kMaxNameBytes, 'n') + "=1") == "=1");
}

TEST_CASE("each logger's time is read as the same moment") {
  const auto read = [](std::string_view text) {
    const auto time = parse_log_time(text);
    return time ? time_text(*time) : "none";
  };
  for (const char* text : {"2030-05-07 08:09:10,250", "2030-05-07T08:09:10.250999999Z",
                           "30-05-07 08:09:10.25", "2030/05/07 08:09:10.250"}) {
    CHECK(read(text) == "2030-05-07T08:09:10.250");
  }
  CHECK(read("Tue May  7 08:09:10 2030") == "2030-05-07T08:09:10.000");
  CHECK(read("2030-05-07-08-09-10") == "2030-05-07T08:09:10.000");
  CHECK(read("05/07 08:09:10") == "--05-07T08:09:10.000");
  CHECK(read("2030-02-30 08:09:10") == "none");
  CHECK(read("2030-05-07 24:09:10") == "none");
  // Each shares its minute with the one before.
  CHECK(read("2030-05-07 08:09:10,250") == "2030-05-07T08:09:10.250");
  CHECK(read("2030-05-07 08:09:59") == "2030-05-07T08:09:59.000");
  CHECK(read("2030-05-07 08:09:61") == "none");
  CHECK(read("2030-05-07 08:09:") == "none");
  CHECK(read("Tue May  7 08:09:10 2030") == "2030-05-07T08:09:10.000");
  CHECK(read("Tue May  7 08:09:10 2041") == "2041-05-07T08:09:10.000");
}

}  // namespace
}  // namespace nanwatch
