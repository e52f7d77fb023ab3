#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/verdict.h"

namespace nanwatch {

// Which ranks were bad at which steps, in a table that stays small for any number of ranks.
struct RankMap {
  // A position at which some rank changed, or all the records between two of those.
  struct Column {
    Position from;
    std::optional<Position> until;  // Set for a stretch, which includes neither end.
  };
  struct Cell {
    std::int64_t good = 0;
    std::int64_t bad = 0;  // Inside the bad stretch that the verdict is about.
  };
  // One worker, or in a large job all those that went bad at the same position. Ranks that
  // print no record share a row for each fate.
  struct Row {
    std::string label;
    bool named = false;  // The verdict gives it as the origin, a suspect or the one that failed,
    std::string tag;     // and this word says which.
    std::string fate;    // What the failure or the probe says of it; may be empty.
    std::int64_t workers = 0;
    std::vector<Rank> ranks;
    std::vector<Cell> cells;
  };

  std::vector<Column> columns;
  std::vector<Row> rows;
};

// Has no rows unless several workers print positions, or the verdict names one of several ranks.
[[nodiscard]] RankMap rank_map(const Attempt& attempt);

}  // namespace nanwatch
