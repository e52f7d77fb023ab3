#include "decode/text/failure/failure_reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "decode/text/numbers.h"
#include "util/text.h"

namespace nanwatch {
namespace {

constexpr std::size_t kFramesKept = 4;
constexpr std::size_t kMaxFrameBytes = 240;
constexpr std::size_t kMaxHostBytes = 255;
constexpr std::size_t kMostPrinters = 4096;
// Some hooks print each frame's source and local variables.
constexpr int kMostLinesInAFrame = 100;
constexpr int kMostLinesAfterAHeading = 3;

std::optional<Rank> rank_in(std::string_view text) {
  const auto number = counter_of(text);
  return number && *number <= kMaxRank ? std::optional(static_cast<Rank>(*number)) : std::nullopt;
}

// A message can land behind a progress bar, or end a line that is too long to quote.
std::string_view without_clutter(const Message& message, std::string_view line) {
  constexpr std::size_t kLongestLeadIn = 240;
  if (message.text.data() != line.data()) return message.text;
  const std::string_view before = line.substr(0, message.match->begin);
  if (before.size() > kLongestLeadIn) return message.text.substr(before.size());
  if (before.find("%|") == before.npos) return message.text;
  const std::size_t bar_end = line.find(']', before.rfind("%|"));
  return message.text.substr(bar_end <= before.size() ? bar_end + 1 : before.size());
}

template <typename Value>
Value& slot_of(std::map<std::string, Value>& by_printer, std::string printer) {
  if (by_printer.size() >= kMostPrinters && !by_printer.contains(printer)) printer.clear();
  return by_printer[std::move(printer)];
}

}  // namespace

std::string FailureReader::printer() const {
  const LinePrefix& prefix = *line_.prefix;
  if (prefix.uncaught) return std::to_string(prefix.own_rank.value_or(-1));
  if (!prefix.task && !prefix.local && prefix.host.empty() && prefix.worker.empty()) return "";
  return fmt::format("{}/{}/{}/{}", prefix.task.value_or(-1), prefix.local.value_or(-1),
                     prefix.host, prefix.worker);
}

bool FailureReader::names_error(std::string_view text) {
  return text.substr(0, kMaxFrameBytes).find("Error: ") != text.npos;
}

void FailureReader::look_for_error(bool named_error) {
  const auto open = state_.tracebacks.find(printer());
  if (open != state_.tracebacks.end()) {
    OpenTraceback& traceback = open->second;
    if (++traceback.strangers >
        (traceback.errors_due > 0 ? kMostLinesInAFrame : kMostLinesAfterAHeading)) {
      state_.tracebacks.erase(open);
    } else {
      line_.traceback = &traceback;
    }
  }
  line_.is_due = line_.traceback != nullptr && line_.traceback->errors_due > 0;
  if (!line_.prefix->uncaught && !line_.is_due && !named_error) return;
  const auto& errors = catalog_.traceback_errors();
  const auto error = std::ranges::find_if(
      errors, [&](const Catalog::Entry& entry) { return entry.pattern().starts(line_.text); });
  if (error != errors.end()) line_.error = &*error;
}

void FailureReader::end_line() {
  if (OpenTraceback* traceback = line_.traceback; line_.is_due && line_.error != nullptr) {
    // It stays for a few lines, in case the error turns out to be the first of a chain.
    traceback->errors_due = std::max(traceback->errors_due - 1, 0);
    traceback->announced = line_.wraps;
    if (line_.wraps) traceback->errors_due = std::max(traceback->errors_due, 1);
    traceback->strangers = 0;
  }
  line_ = {};
}

void FailureReader::on_message(const Message& message) {
  const MessageRule& rule = *message.rule;
  const FailureRule& failure = rule.failure;
  if (is_nonfinite(rule.kind)) line_.claimed = true;
  if (line_.prefix == nullptr || (!failure.sign && !failure.traceback))
    return sink_.on_message(message);

  Message joined = message;
  if (failure.traceback && failure.traceback != TracebackPart::kError) {
    follow_traceback(*failure.traceback, joined);
  } else if (line_.error != nullptr) {
    line_.claimed = true;
    line_.wraps = line_.wraps || (failure.sign && failure.sign->role == FailureRole::kWrapper);
    joined.text = line_.text;
    if (failure.traceback) joined.raised = Raised::kMentioned;
    if (line_.is_due) {
      joined.raised = line_.traceback->raised;
      joined.chained = line_.traceback->chained;
      joined.traceback = line_.traceback->frames;
    }
    if (line_.prefix->uncaught) joined.raised = Raised::kUncaught;
  }
  if (failure.sign) name_process(joined);
  if (line_.error == nullptr) joined.text = without_clutter(message, line_.text);
  sink_.on_message(joined);
}

void FailureReader::follow_traceback(TracebackPart part, Message& message) {
  using enum TracebackPart;
  OpenTraceback& traceback = *(line_.traceback = &slot_of(state_.tracebacks, printer()));
  line_.error = nullptr;
  traceback.strangers = 0;
  if (part == kChain || part == kAside || part == kMain) {
    traceback.announced = true;
    traceback.chained = part == kChain;
    if (part != kChain) traceback.raised = part == kAside ? Raised::kAside : Raised::kTopLevel;
    return;
  }
  if (part == kStart || traceback.errors_due == 0) {
    if (!traceback.announced && traceback.errors_due == 0) traceback = {};
    if (!traceback.announced || traceback.errors_due == 0) ++traceback.errors_due;
    traceback.announced = false;
    traceback.frames.clear();
  }
  if (part == kStart) {
    if (traceback.raised == Raised::kAside) message.raised = Raised::kAside;
    return;
  }
  // A traceback that a handler prints starts at the handler's frame.
  if (part == kTopFrame && traceback.frames.empty() && traceback.raised == Raised::kTraced)
    traceback.raised = Raised::kTopLevel;
  if (traceback.frames.size() == kFramesKept) traceback.frames.erase(traceback.frames.begin());
  const std::string_view frame = (*message.match)[Group::kValue];
  traceback.frames.push_back(shortened(frame.empty() ? line_.text : frame, kMaxFrameBytes));
}

void FailureReader::name_process(Message& message) {
  const Match& match = *message.match;
  const FailureRule& failure = message.rule->failure;
  NamedProcess& named = message.named;
  if (failure.inherits) {
    if (const auto above = state_.named.find(printer()); above != state_.named.end())
      named = above->second;
  }
  if (const auto rank = rank_in(match[Group::kRank])) named.rank = rank;
  if (const auto local = rank_in(match[Group::kLocal])) named.local = local;
  if (!match[Group::kHost].empty()) named.host = match[Group::kHost].substr(0, kMaxHostBytes);
  if (failure.sign->role == FailureRole::kPlace) slot_of(state_.named, printer()) = named;
}

}  // namespace nanwatch
