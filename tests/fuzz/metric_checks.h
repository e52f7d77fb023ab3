#pragma once

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <cstdlib>
#include <string>
#include <string_view>

#include "decode/metrics/metric_decoders.h"

namespace nanwatch {

// Aborts unless the decoder named `kind` finds the same in `bytes` when it is given them whole, and
// when it is saved and restored between pieces.
inline void check_metric_decoder(std::string_view kind, std::string_view bytes) {
  static const MetricNames kNames;
  static const Catalog kCatalog({});
  static const std::vector<DecoderKind> kKinds = metric_decoders(kNames, kCatalog);
  struct Transcript final : RecordSink {
    void on_record(const Record& record) override {
      if (record.values.size() != record.layout->metrics.size()) std::abort();
      text += fmt::format("{} {} {}\n", record.line, record.position.step.value_or(-1),
                          fmt::join(record.values, " "));
    }
    void on_event(const Event& event) override {
      text += fmt::format("{} {}\n", event.line, event.name);
    }
    std::string text;
  };
  const auto transcript_of = [&](std::size_t piece) {
    LayoutTable layouts;
    const auto open = std::ranges::find(kKinds, kind, &DecoderKind::name)->for_run(layouts);
    auto decoder = open("file", {});
    Transcript transcript;
    for (std::size_t at = 0; at < bytes.size(); at += piece) {
      decoder->feed(bytes.substr(at, piece), transcript);
      decoder = open("file", decoder->save());
    }
    decoder->finish(transcript);
    return transcript.text;
  };
  if (transcript_of(bytes.size()) != transcript_of(bytes.size() / 5 + 1)) std::abort();
}

}  // namespace nanwatch
