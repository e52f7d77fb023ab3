#include "detect/verdict/by_validation.h"

#include <vector>

namespace nanwatch {

std::optional<Judgement> judge_by_validation(std::span<const LogView> logs,
                                             const RuleBook& rule_book,
                                             const Circumstances& given) {
  constexpr std::int64_t kRecordsOfASeries = 3;
  std::vector<LogView> stand_ins(logs.begin(), logs.end());
  bool any = false;
  for (LogView& log : stand_ins) {
    if (log.of_validation == nullptr || log.of_validation->segments.empty()) continue;
    log.summary = log.of_validation;
    any = true;
  }
  if (!any) return std::nullopt;
  Circumstances seldom = given;
  seldom.records_are_due = false;
  Judgement judgement = judge(stand_ins, rule_book, seldom);
  Attempt& latest = judgement.verdict.latest();
  if (latest.records < kRecordsOfASeries) return std::nullopt;
  latest.confirmed = latest.may_stop = latest.main_loss_is_nonfinite = false;
  latest.findings.push_back(
      {.rule = "only_validation",
       .summary = "no training loss is logged, so the validation loss stands in for it"});

  // The stored rows belong to the real summaries' segments, which do not tell attempts apart.
  judgement.placements.clear();
  for (const LogView& log : logs) {
    for (std::uint32_t index = 0; index < log.summary->segments.size(); ++index) {
      judgement.placements.push_back(
          {{log.number, index}, log.summary->segments[index].worker.rank, latest.number});
    }
  }
  return judgement;
}

}  // namespace nanwatch
