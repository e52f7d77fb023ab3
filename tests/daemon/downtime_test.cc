#include <doctest/doctest.h>
#include <fmt/core.h>

#include "support/replay.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;

TEST_CASE("a pause raises the stall time only if a daemon was there to see it") {
  for (const bool daemon_was_down : {false, true}) {
    CAPTURE(daemon_was_down);
    Replay replay;
    WallTime now(1000h);
    WallTime unbroken_since = now;
    for (int step = 0; step < 100; ++step) {
      now += step == 10 ? 6h : 1s;
      if (step == 10 && daemon_was_down) {
        replay.restart();
        unbroken_since = now;
      }
      replay.feed("train.log", fmt::format("iter {}: loss 2.{}, time 9.50ms\n", step, 9000 - step),
                  {.now = now, .unbroken_since = unbroken_since});
    }
    CHECK((replay.so_far(now + 11min).latest().ending == Ending::kStalled) == daemon_was_down);
  }
}

}  // namespace
}  // namespace nanwatch
