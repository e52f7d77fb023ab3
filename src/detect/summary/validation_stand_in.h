#pragma once

#include "detect/summary/summarizer.h"

namespace nanwatch {

// Some jobs log no loss but the validation loss. This passes everything on to a log's summary and,
// until that has a training record, keeps a second one in which validation stands in for training.
class ValidationStandIn final : public RecordSink {
 public:
  ValidationStandIn(const RuleBook& rule_book, LogSummary& summary, LogSummary& of_validation,
                    const ReadTime& time, RowSink* rows)
      : summary_(summary),
        of_validation_(of_validation),
        real_(rule_book, summary, time, rows),
        stand_in_(rule_book, of_validation, time, nullptr) {}

  void on_record(const Record& record) override;
  void on_event(const Event& event) override;

 private:
  LogSummary& summary_;
  LogSummary& of_validation_;
  Summarizer real_;
  Summarizer stand_in_;
};

}  // namespace nanwatch
