#pragma once

#include <algorithm>
#include <cmath>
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

  // Both must outlast it.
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
  const Before& before;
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

// Inline, since it is made for every record.
inline Sample::Sample(const Record& of, const Before& given)
    : record(of),
      layout(*of.layout),
      source(*of.source),
      before(given),
      losses(given.levels.of(of.metric(layout.primary))),
      skipped(static_cast<double>(given.levels.skips)),
      all_finite(std::ranges::all_of(of.values, [](double each) { return std::isfinite(each); })),
      judged_by_mean(layout.kind == RecordKind::kSummary || !layout.primary) {
  // Optionals get plain values here: copying one that was just made stalls the processor.
  if (layout.primary) loss = of.values[*layout.primary];
  if (const auto& count = layout.first(Role::kSkipped)) skipped = of.values[*count];
  if (const auto steps = steps_between(given.last, of.position).value_or(0); steps > 0)
    window = steps;
  const bool unset = !all_finite && loss_is_unset();
  if (unset || (source.negative_is_placeholder && loss < 0 && std::isfinite(loss.value_or(0)))) {
    loss.reset();
  }
  if (!unset && !all_finite) bad_loss = nonfinite(Role::kLoss);
  if (judged_by_mean && !all_finite && !bad_loss) bad_loss = nonfinite(Role::kRunningMean);
  all_skipped = skipped > 0 && (window ? skipped >= static_cast<double>(*window)
                                       : source.loss_required && loss.value_or(0) == 0);
}

}  // namespace nanwatch
