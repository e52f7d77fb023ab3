#pragma once

#include <span>
#include <string_view>

#include "decode/text/failure/failure_state.h"
#include "decode/text/format.h"
#include "record/record.h"

namespace nanwatch {

// A line that a [[message]] pattern matched.
struct Message : Entry {
  const Format* format = nullptr;
  const MessageRule* rule = nullptr;
  const Match* match = nullptr;

  // For a message that bears on a failure: what the lines above it add.
  NamedProcess named;
  Raised raised = Raised::kUnknown;
  bool chained = false;  // It was raised while an earlier error was being handled.
  std::span<const std::string> traceback;
};

// Takes what the parser finds in text.
class LineSink {
 public:
  virtual ~LineSink() = default;
  virtual void on_record(const Record& record) = 0;
  virtual void on_message(const Message& message) = 0;
  virtual void on_unrecognised(std::int64_t /*line*/, std::string_view /*text*/) {}
};

}  // namespace nanwatch
