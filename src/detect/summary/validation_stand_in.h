#pragma once

#include "detect/summary/summarizer.h"

namespace nanwatch {

// Some jobs log no loss but the validation loss. This passes everything on to a log's summary and,
// until that has a training record, keeps a second one in which validation stands in for training.
class ValidationStandIn final : public RecordSink {
 public:
  ValidationStandIn(const RuleBook& rule_book, LogSummary& summary,
                    Boxed<LogSummary>& of_validation, const ReadTime& time, RowSink* rows)
      : rule_book_(rule_book),
        time_(time),
        summary_(summary),
        of_validation_(of_validation),
        real_(rule_book, summary, time, rows) {}

  void on_record(const Record& record) override;
  void on_event(const Event& event) override;

 private:
  [[nodiscard]] Summarizer stand_in();

  const RuleBook& rule_book_;
  ReadTime time_;
  LogSummary& summary_;
  Boxed<LogSummary>& of_validation_;
  Summarizer real_;
};

}  // namespace nanwatch
