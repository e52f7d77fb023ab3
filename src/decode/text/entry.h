#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "decode/text/format.h"
#include "model/position.h"
#include "model/time.h"

// What a parser finds in a log. The views and spans last only for the call that delivers them.
namespace nanwatch {

// The process that printed a line, as far as the log tells.
struct Worker {
  std::optional<Rank> rank;
  bool rank_is_presumed = false;  // A launcher's number, which is a node if it starts torchrun.
  std::optional<Rank> world;
  std::string_view label;  // Tells it from others where there is no rank: "local rank 2".
  std::string_view host;
};

struct Entry {
  const Format* format = nullptr;
  Worker worker;
  Position position;
  std::optional<LogTime> time;
  std::int64_t line = 0;
  std::string_view text;
};

struct Record : Entry {
  const Layout* layout = nullptr;
  std::span<const double> values;  // One for each of the layout's metrics.
  bool cut = false;                // The line lacks its usual end, so an absent loss means nothing.
  bool may_be_cut = false;         // The input ended in it, so its last value may lack digits.
  bool step_from_bar = false;

  [[nodiscard]] std::optional<double> value(std::optional<std::size_t> index) const {
    return index ? std::optional(values[*index]) : std::nullopt;
  }
};

struct Message : Entry {
  const MessageRule* rule = nullptr;
  const Match* match = nullptr;
};

class EntrySink {
 public:
  virtual ~EntrySink() = default;
  virtual void on_record(const Record& record) = 0;
  virtual void on_message(const Message& message) = 0;
  virtual void on_unrecognised(std::int64_t /*line*/, std::string_view /*text*/) {}
};

}  // namespace nanwatch
