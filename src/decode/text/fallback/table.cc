#include "decode/text/fallback/table.h"

#include <fmt/core.h>

#include <algorithm>

#include "decode/text/numbers.h"
#include "decode/text/pairs.h"

namespace nanwatch {
namespace {

constexpr std::string_view kBetweenCells = " \t|";

std::string_view from_next_cell(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(kBetweenCells), text.size()));
}

std::size_t length_of_words(std::string_view text) {
  return std::min({text.find_first_of("\t|"), text.find("  "), text.size()});
}

bool starts_with_value(std::string_view text) {
  double value = 0;
  return read_value(text, true, value) > 0;
}

}  // namespace

std::vector<std::string> table_columns(std::string_view header) {
  std::vector<std::string> columns;
  for (header = from_next_cell(header); !header.empty() && columns.size() < kMaxPairs;) {
    const std::size_t length = length_of_words(header);
    columns.emplace_back(header.substr(0, std::min(length, kMaxNameBytes)));
    header = from_next_cell(header.substr(length));
  }
  return columns;
}

std::optional<std::string> row_with_names(const std::vector<std::string>& columns,
                                          std::string_view text) {
  if (columns.empty() || !starts_with_value(from_next_cell(text))) return std::nullopt;
  std::string named;
  for (const std::string& column : columns) {
    text = from_next_cell(text);
    if (text.empty()) return std::nullopt;
    std::size_t length =
        starts_with_value(text) ? text.find_first_of(kBetweenCells) : length_of_words(text);
    if (&column == &columns.back()) length = text.size();
    named += fmt::format("{}{}: {}", named.empty() ? "" : ", ", column, text.substr(0, length));
    text.remove_prefix(std::min(length, text.size()));
  }
  return named;
}

}  // namespace nanwatch
