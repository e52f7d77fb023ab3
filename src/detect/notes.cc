#include "detect/notes.h"

#include "decode/text/numbers.h"
#include "util/text.h"

namespace nanwatch {

Mark mark_of(const Entry& entry) {
  return {.line = entry.line, .position = entry.position, .time = entry.time};
}

Mark mark_of(const Record& record, std::optional<std::size_t> metric) {
  Mark mark = mark_of(record);
  if (metric) mark.metric = record.layout->metrics[*metric].name;
  mark.value = record.value(metric);
  return mark;
}

bool add_note(Segment& segment, const NoteKey& key, const Position& after,
              const std::function<Remark()>& make) {
  auto note = std::ranges::find_if(segment.notes, [&](const Note& known) {
    return known.name == key.name && known.kind == key.kind && known.format == key.format;
  });
  if (note == segment.notes.end()) {
    note = segment.notes.insert(note, {std::string(key.name), std::string(key.format), key.kind,
                                       key.tentative, key.follows});
  }
  if (note->count++ > 0) {
    const bool same_place =
        note->latest.after == after && note->latest.good_records == segment.good_records;
    // A dead run repeats itself for hours, which must not displace what led up to its death.
    const Stretch* bad = segment.stretch(Stretch::Track::kBad);
    const bool ends_run = key.kind == MessageKind::kCrashed || key.kind == MessageKind::kTimeout ||
                          key.kind == MessageKind::kCancelled || key.kind == MessageKind::kFinished;
    const bool aftermath = bad != nullptr && bad->fired != 0 && !ends_run &&
                           note->latest.good_records + 3 >= segment.good_records;
    if (same_place || aftermath) return false;
  }
  note->latest = make();
  note->latest.after = after;
  note->latest.good_records = segment.good_records;
  if (note->count == 1) note->first = note->latest;
  return true;
}

Remark remark_of(const Message& message) {
  const Match& match = *message.match;
  const auto capture = [&](Group group) { return shortened(match[group], kMaxQuotedBytes); };
  Remark remark{.mark = mark_of(message),
                .text = shortened(trimmed(message.text), kMaxQuotedBytes),
                .summary = message.rule->summary,
                .tensor = capture(Group::kTensor),
                .path = capture(Group::kPath),
                .named_host = capture(Group::kHost)};
  remark.mark.metric = capture(Group::kMetric);
  remark.mark.value = value_of(match[Group::kValue]);
  if (const auto rank = counter_of(match[Group::kRank]); rank && *rank <= kMaxRank) {
    remark.named_rank = static_cast<Rank>(*rank);
  }
  std::string& summary = remark.summary;
  for (std::size_t open = summary.find('{'); open != summary.npos; open = summary.find('{', open)) {
    const std::size_t length = summary.find('}', open) - open;
    const auto* name = std::ranges::find(kGroupNames, summary.substr(open + 1, length - 1));
    if (name == kGroupNames.end()) {
      ++open;
      continue;
    }
    const std::string value = capture(static_cast<Group>(name - kGroupNames.begin()));
    summary.replace(open, length + 1, value);
    open += value.size();
  }
  return remark;
}

}  // namespace nanwatch
