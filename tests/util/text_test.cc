#include "util/text.h"

#include <doctest/doctest.h>

#include <cmath>
#include <limits>

namespace nanwatch {
namespace {

using namespace std::chrono_literals;

TEST_CASE("log text cannot drive the terminal") {
  CHECK(printable("a\x1b[2Jb\nc") == "a\\x1b[2Jb\\x0ac");
  CHECK(printable("a\xC2\x9B!") == "a\\u009b!");
  CHECK(printable("caf\xC3\xA9 \xFF") == "caf\xC3\xA9 \xEF\xBF\xBD");
}

TEST_CASE("text is never cut inside a character") {
  CHECK(shortened("abc", 3) == "abc");
  CHECK(shortened("ab\xC3\xA9xyz", 6) == "ab...");
}

TEST_CASE("every NaN has one spelling") {
  CHECK(number_text(-std::nan("")) == "nan");
  CHECK(number_text(-std::numeric_limits<double>::infinity()) == "-inf");
  CHECK(number_text(0.2428) == "0.2428");
}

TEST_CASE("durations keep their two largest units") {
  CHECK(duration_text(42s) == "42 s");
  CHECK(duration_text(185s) == "3 min 5 s");
  CHECK(duration_text(14h + 37min + 24s) == "14 h 37 min");
}

}  // namespace
}  // namespace nanwatch
