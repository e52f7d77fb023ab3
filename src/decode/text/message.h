#pragma once

#include <string_view>

#include "decode/text/format.h"
#include "record/record.h"

namespace nanwatch {

// A line that a [[message]] pattern matched.
struct Message : Entry {
  const Format* format = nullptr;
  const MessageRule* rule = nullptr;
  const Match* match = nullptr;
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
