#pragma once

#include <functional>
#include <string_view>

#include "detect/segment.h"

namespace nanwatch {

inline constexpr std::size_t kMaxQuotedBytes = 400;

// The entry's line, pointing at one of its metrics if `metric` is set.
[[nodiscard]] Mark mark_of(const Entry& entry);
[[nodiscard]] Mark mark_of(const Record& record, std::optional<std::size_t> metric);

struct NoteKey {
  std::string_view name;
  std::string_view format;
  MessageKind kind = MessageKind::kWarning;
  bool tentative = false;
  bool follows = false;
};

// Counts one more remark under `key`, and keeps it unless it merely repeats the last. `make` is
// called only if it is kept; `after` and `good_records` are filled in here. Returns whether it was.
bool add_note(Segment& segment, const NoteKey& key, const Position& after,
              const std::function<Remark()>& make);

// A message as a remark, with its captures put into the rule's summary.
[[nodiscard]] Remark remark_of(const Message& message);

}  // namespace nanwatch
