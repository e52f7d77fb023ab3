#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Tables whose header names the values in the rows below it.
namespace nanwatch {

// Names are parted by tabs, bars or several spaces, since one may be "Training Loss".
[[nodiscard]] std::vector<std::string> table_columns(std::string_view header);

// The row with its names put in, as "Step: 100, Loss: 1.2". The last column takes all that is left
// of the line. Empty when `text` is no row of this table.
[[nodiscard]] std::optional<std::string> row_with_names(const std::vector<std::string>& columns,
                                                        std::string_view text);

}  // namespace nanwatch
