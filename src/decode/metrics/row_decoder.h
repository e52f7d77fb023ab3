#pragma once

#include <string_view>
#include <utility>

#include "decode/metrics/metric_format.h"
#include "decode/text/line_splitter.h"

namespace nanwatch {

// A metric file with a row on each line. `State` has the fields `lines`, `input` and `step`.
template <typename State>
class RowDecoder : public Decoder {
 public:
  RowDecoder(MetricFile file, State state)
      : state_(std::move(state)),
        gatherer_(std::move(file.file), file.layouts, std::exchange(state_.step, {})) {}

  void feed(std::string_view bytes, RecordSink& sink) final {
    state_.lines.feed(bytes, state_.input, [&](const Line& line) { read(line, sink); });
  }
  void settle(RecordSink& sink) final { gatherer_.flush(sink); }
  void finish(RecordSink& sink) final {
    state_.lines.finish(state_.input, [&](const Line& line) { read(line, sink); });
    gatherer_.flush(sink);
  }

  [[nodiscard]] DecodeReport report() const final {
    return metric_report(state_.input, state_.lines.newlines, !state_.lines.partial.empty(),
                         gatherer_);
  }
  [[nodiscard]] saved::Any save() const final { return saved_with_step(state_, gatherer_); }

 protected:
  virtual void read(Line line, RecordSink& sink) = 0;

  State state_;
  StepGatherer gatherer_;
};

}  // namespace nanwatch
