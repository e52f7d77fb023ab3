#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "detect/piece.h"

namespace nanwatch {

struct Pieces {
  std::vector<Piece> with_records;  // Of the run's format; in order.
  std::vector<Piece> others;
};

// The order depends on times, names and lines, never on the order in which logs were found.
[[nodiscard]] Pieces sort_pieces(std::span<const LogView> logs, std::string_view format);

// Joins each worker's pieces until a start line, a truncation or a counter going back separates
// them, and sets copies aside. The result has one list for each worker.
[[nodiscard]] std::vector<std::vector<Life>> join_lives(const std::vector<Piece>& pieces);

}  // namespace nanwatch
