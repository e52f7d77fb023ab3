#pragma once

#include <fmt/core.h>

#include <algorithm>

#include "detect/rules/attempt_rule.h"
#include "detect/rules/rule.h"
#include "model/phrases.h"

namespace nanwatch {

// A few ranks' usual loss is far from their peers'.
class RankOutlier final : public Rule, public JudgesAttempts {
 public:
  RankOutlier() : Rule("rank_outlier") {}

  void judge(const AttemptView& view, Attempt& attempt) const override {
    std::vector<std::pair<double, std::size_t>> levels;  // With the worker's index.
    for (std::size_t index = 0; index < view.workers.size(); ++index) {
      const auto& losses = view.workers[index].levels->losses;
      if (!losses.empty() && static_cast<double>(losses.front().usual.count) >= records_ &&
          attempt.workers[index].rank) {
        levels.emplace_back(losses.front().usual.typical(), index);
      }
    }
    if (levels.empty() || static_cast<double>(levels.size()) < ranks_) return;
    std::ranges::sort(levels);
    const auto [median, middle] = levels[levels.size() / 2];
    const std::int64_t usual_records = attempt.workers[middle].records;
    std::vector<Rank> ranks;
    std::pair<double, std::size_t> example;
    for (const auto& [level, index] : levels) {
      // A rank whose file is still being read is at another stage of training.
      const bool abreast =
          std::abs(attempt.workers[index].records - usual_records) * 10 <= usual_records;
      if (!abreast || (level < median * factor_ && level * factor_ > median)) continue;
      ranks.push_back(*attempt.workers[index].rank);
      example = {level, index};
    }
    if (ranks.empty() || ranks.size() * 4 > levels.size()) return;
    std::ranges::sort(ranks);
    const AttemptView::WorkerEnd& end = view.workers[example.second];
    attempt.findings.push_back(
        {.rule = name,
         .severity = severity,
         .summary = fmt::format("the loss of {} is about {:.3g}, where its peers' is {:.3g}",
                                ranks_text(ranks), example.first, median),
         .where = citation_of(*end.last_good, end.file, attempt.workers[example.second].rank),
         .precursor = attempt.status == Status::kDiverged,
         .alerts = alert});
  }

 private:
  void read_settings(const TomlTable& table) override {
    read_number(table, "factor", factor_);
    read_number(table, "records", records_);
    read_number(table, "ranks", ranks_);
  }

  double factor_ = 0;
  double records_ = 0;
  double ranks_ = 0;
};

}  // namespace nanwatch
