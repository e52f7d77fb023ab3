#include <doctest/doctest.h>
#include <future>
#include <memory>

#include "util/background_writer.h"

namespace nanwatch {
namespace {

TEST_CASE(
    "a writer that is stuck drops and counts what does not fit, and keeps the rest in order") {
  std::promise<void> unstuck;
  const auto written = std::make_shared<std::string>();
  BackgroundWriter writer(
      4, [written, gate = unstuck.get_future().share()](const std::vector<std::string>& pieces,
                                                        BackgroundWriter::Dropped /*so_far*/) {
        gate.wait();
        for (const std::string& piece : pieces) *written += piece;
      });
  for (const char* piece : {"ab", "cde", "f", "gh"}) writer.add(piece);
  CHECK_FALSE(writer.flush(Duration(1)));
  CHECK(writer.unwritten_bytes() == 5);
  CHECK(writer.dropped().pieces == 2);
  CHECK(writer.dropped().bytes == 3);
  unstuck.set_value();
  REQUIRE(writer.flush(std::chrono::minutes(1)));
  writer.add("i");
  REQUIRE(writer.flush(std::chrono::minutes(1)));
  CHECK(*written == "abcdei");
}

}  // namespace
}  // namespace nanwatch
