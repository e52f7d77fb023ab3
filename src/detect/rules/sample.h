#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "detect/rules/episode.h"
#include "detect/rules/levels.h"

namespace nanwatch {

// One record as the rules see it: with what its worker's earlier records in the segment showed.
struct Sample {
  struct Before {
    const Levels& levels;
    std::span<const Episode> open_episodes;
    std::int64_t records = 0;
    const Position& first;  // These two are empty before the first record.
    const Position& last;
  };

  Sample(const Record& of, const Before& given);

  [[nodiscard]] std::optional<double> value(Role role) const {
    return record.value(layout.first(role));
  }
  // The first metric of that role which is NaN or infinite.
  [[nodiscard]] std::optional<std::size_t> nonfinite(Role role) const {
    return all_finite ? std::nullopt : find_nonfinite(role);
  }
  // Whether an episode that this rule opened is still going on.
  [[nodiscard]] bool continues(std::string_view rule) const;
  // " at epoch 2, batch 50", or nothing.
  [[nodiscard]] std::string place_text() const;

  const Record& record;
  const Layout& layout;
  const Source& source;
  Before before;
  const LossLevels& losses;             // Of the record's primary loss.
  std::optional<double> loss;           // The primary one, unless it is only a placeholder.
  std::optional<std::size_t> bad_loss;  // The first that is not finite.
  std::optional<std::int64_t> window;   // Steps since the record before.
  double skipped = 0;                   // Updates, in that window.
  bool all_skipped = false;
  bool all_finite = false;
  bool judged_by_mean = false;  // A running mean is the only loss that it has.

 private:
  [[nodiscard]] std::optional<std::size_t> find_nonfinite(Role role) const;
  [[nodiscard]] bool loss_is_unset() const;
};

}  // namespace nanwatch
