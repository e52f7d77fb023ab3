#pragma once

#include <string>
#include <string_view>

#include "decode/text/catalog.h"
#include "decode/text/line_prefix.h"
#include "decode/text/message.h"

namespace nanwatch {

// Stands between the parser and its sink, and joins what a dying job spreads over many lines: a
// traceback with its error, and a launcher's report with the rank and host above it. Processes are
// kept apart by their prefixes, however their lines interleave.
class FailureReader final : public LineSink {
 public:
  FailureReader(const Catalog& catalog, FailureState& state, LineSink& sink)
      : catalog_(catalog), state_(state), sink_(sink) {}

  [[nodiscard]] static bool names_error(std::string_view text);
  // Whether a line like that is neither part of a traceback nor bears on one.
  [[nodiscard]] bool passes_over(const LinePrefix& prefix, bool named_error) const {
    return state_.tracebacks.empty() && !prefix.uncaught && !named_error;
  }

  // Call these around the search of a line. `text` and `prefix` must last until end_line().
  void begin_line(std::string_view text, const LinePrefix& prefix, bool named_error) {
    line_.text = text;
    line_.prefix = &prefix;
    if (!text.empty() && !passes_over(prefix, named_error)) look_for_error(named_error);
  }
  void end_line();
  // Whether the line ends a traceback and `rule` is about failures, so that it is no mere quote.
  [[nodiscard]] bool is_raised(const MessageRule& rule) const {
    return line_.error != nullptr && rule.failure.sign;
  }
  // The rule to deliver the line by, if it ends a traceback and no message has been found in it.
  [[nodiscard]] const Catalog::Entry* unclaimed_error() const {
    return line_.claimed ? nullptr : line_.error;
  }

  void on_record(const Record& record) override { sink_.on_record(record); }
  void on_message(const Message& message) override;
  void on_unrecognised(std::int64_t line, std::string_view text) override {
    sink_.on_unrecognised(line, text);
  }

 private:
  [[nodiscard]] std::string printer() const;
  void look_for_error(bool named_error);
  void follow_traceback(TracebackPart part, Message& message);
  void name_process(Message& message);

  const Catalog& catalog_;
  FailureState& state_;
  LineSink& sink_;

  // The line that is being searched. Between lines, it has its defaults.
  struct Current {
    std::string_view text;
    const LinePrefix* prefix = nullptr;
    OpenTraceback* traceback = nullptr;
    const Catalog::Entry* error = nullptr;
    bool is_due = false;  // The traceback is still without its error.
    bool claimed = false;
    bool wraps = false;  // The real error is still to come.
  };
  Current line_;
};

}  // namespace nanwatch
