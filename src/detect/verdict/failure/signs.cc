#include "detect/verdict/failure/signs.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

namespace nanwatch {
namespace {

// A job prints a little more while it is being killed.
constexpr std::int64_t kRecordsAfterAnEnding = 2;
constexpr std::int64_t kRecordsInABuffer = 200;
// Files are polled at different moments, and the launcher takes a while to stop the other ranks.
constexpr std::chrono::seconds kReadApart{15};
constexpr std::chrono::seconds kWrittenApart{60};

// Summaries that an earlier release stored have endings without a sign.
const FailureDetail* detail_of(const EventTally& tally) {
  if (tally.latest.failure) return &*tally.latest.failure;
  if (!is_ending(tally.kind) || tally.kind == EventKind::kFinished) return nullptr;
  static const auto kPlain = [] {
    std::array<FailureDetail, kCountOf<FailureKind>> details;
    for (std::size_t kind = 0; kind < details.size(); ++kind)
      details[kind].sign.kind = static_cast<FailureKind>(kind);
    return details;
  }();
  return &kPlain[static_cast<std::size_t>(usual_failure(tally.kind))];
}

bool may_be_outlived(const EventTally& tally) {
  return (tally.traits.tentative && tally.traits.raised != Raised::kUncaught) ||
         !is_ending(tally.kind);
}

// A run that has diverged logs no good record, but is alive all the same. It may print many more
// while it is being stopped.
bool has_records_after(const AttemptEvidence& evidence, const Sign& sign) {
  const Position& after = sign.said().after;
  if (after.known() && !sign.is_error()) return false;
  const std::int64_t allowed = sign.firm ? kRecordsAfterAnEnding : 0;
  return std::ranges::any_of(evidence.logs.histories, [&](const WorkerHistory& history) {
    const PlacedSegment& placed = history.segments.back();
    const SegmentBounds& bounds = placed.bounds();
    if (placed.log != sign.placed().log || bounds.last.line <= sign.last_line()) return false;
    if (!after.known()) return history.records > allowed;
    return steps_between(after, bounds.last.position) > allowed * evidence.interval.value_or(1);
  });
}

// Where lines cannot tell, the times at which two files were written may.
bool is_outlived_elsewhere(const AttemptEvidence& evidence, const Sign& sign) {
  if (sign.event->good_after || (evidence.source != nullptr && evidence.source->buffered))
    return false;
  return std::ranges::any_of(evidence.logs.histories, [&](const WorkerHistory& history) {
    const PlacedSegment& placed = history.segments.back();
    if (const auto& seen = sign.detail->seen)
      return placed.segment->pace.last_fresh > *seen + kReadApart;
    const auto& written = sign.placed().log->modified;
    const bool ends_in_a_record = placed.log->lines - placed.bounds().last.line <= 1;
    return written && ends_in_a_record && placed.log->modified > *written + kWrittenApart;
  });
}

std::string_view folder_of(std::string_view path) { return path.substr(0, path.rfind('/') + 1); }

// `run` gives each launch a folder of its own, and they sort in order. One that logged no record
// can lie among another's logs. These are the folders of all but the last.
std::set<std::string_view> earlier_launches(const AttemptEvidence& evidence,
                                            const std::vector<Sign>& signs) {
  std::set<std::string_view> folders;
  for (const Sign& sign : signs) {
    if (sign.role() == FailureRole::kJobExit) folders.insert(folder_of(sign.placed().log->path));
  }
  if (folders.empty()) return folders;
  const std::string_view last = *folders.rbegin();
  const std::string_view job = folder_of(last.substr(0, last.size() - 1));
  const bool superseded = std::ranges::any_of(evidence.segments, [&](const PlacedSegment* placed) {
    const std::string_view folder = folder_of(placed->log->path);
    return placed->segment->has_records() && folder.starts_with(job) &&
           folder.size() == last.size() && folder > last;
  });
  if (!superseded) folders.erase(last);
  return folders;
}

// Only the last error of a chain shows whether anything caught it, but the oldest is the cause.
void firm_up_chains(std::vector<Sign>& signs) {
  std::map<const Segment*, std::vector<Sign*>> raised;
  for (Sign& sign : signs) {
    if (sign.traits().raised >= Raised::kTraced) raised[sign.placed().segment].push_back(&sign);
  }
  for (auto& [segment, errors] : raised) {
    std::ranges::sort(errors, std::greater(), &Sign::line);
    for (std::size_t at = 1; at < errors.size(); ++at) {
      if (errors[at - 1]->firm && errors[at - 1]->traits().detail) errors[at]->firm = true;
    }
  }
}

}  // namespace

bool Sign::is_explained_by(FailureKind other) const {
  return std::ranges::count(detail->sign.explained_by, other) > 0;
}

std::optional<bool> written_before(const PlacedEvent& a, const PlacedEvent& b) {
  const LogPoint& first = a.tally->latest.point;
  const LogPoint& second = b.tally->latest.point;
  if (a.placed->log == b.placed->log) return first.line < second.line;
  if (comparable(first.time, second.time) && first.time != second.time)
    return first.time < second.time;
  return std::nullopt;
}

bool probably_before(const Sign& a, const Sign& b) {
  const auto usual_order = [](const Sign& sign) {
    return std::tuple(!sign.is_error(), is_cancellation(sign.kind()),
                      sign.placed().log->name_order);
  };
  return written_before(*a.event, *b.event).value_or(usual_order(a) < usual_order(b));
}

const Sign* earliest(const SignList& signs) {
  // Each file's first comes first, so that what follows it there cannot win on a tie elsewhere.
  std::map<std::size_t, const Sign*> by_log;
  for (const Sign* sign : signs) {
    const Sign*& first = by_log[sign->placed().log->name_order];
    if (first == nullptr || sign->line() < first->line()) first = sign;
  }
  const Sign* first = nullptr;
  for (const auto& [log, sign] : by_log) {
    if (first == nullptr || probably_before(*sign, *first)) first = sign;
  }
  return first;
}

bool still_stands(const PlacedEvent& event) {
  const EventTally& tally = *event.tally;
  if (!may_be_outlived(tally)) return event.good_after.value_or(0) <= kRecordsAfterAnEnding;
  return event.good_after.value_or(0) == 0 &&
         !probably_before(tally.latest.after, event.placed->bounds().last.position) &&
         !event.placed->log->summary->work.went_on_after(
             std::max(tally.latest.point.line, tally.last_line));
}

Signs::Signs(const AttemptEvidence& evidence) {
  for (const PlacedEvent& event : evidence.events) {
    const EventTally& tally = *event.tally;
    if (const FailureDetail* detail = detail_of(tally)) {
      const bool firm = !may_be_outlived(tally) || tally.traits.raised == Raised::kTopLevel;
      all_.push_back({&event, detail, firm});
    }
  }
  firm_up_chains(all_);

  const std::set<std::string_view> earlier = earlier_launches(evidence, all_);
  for (const Sign& sign : all_) {
    if (earlier.contains(folder_of(sign.placed().log->path))) continue;
    if (sign.role() == FailureRole::kPlace) {
      places.push_back(&sign);
    } else if (is_outlived_elsewhere(evidence, sign)) {
      continue;
    } else if (!still_stands(*sign.event) || has_records_after(evidence, sign)) {
      if (sign.firm && sign.role() == FailureRole::kCause &&
          sign.traits().raised >= Raised::kTraced && sign.said().after.known() &&
          sign.event->good_after <= kRecordsInABuffer)
        overtaken.push_back(&sign);
    } else if (sign.role() == FailureRole::kOwnStop) {
      own_stop = &sign;
    } else {
      if (sign.role() == FailureRole::kJobExit) job_exit = &sign;
      if (sign.event->tally->kind != EventKind::kFinished) standing.push_back(&sign);
    }
  }
  of_later_launch = job_exit != nullptr &&
                    std::ranges::any_of(evidence.segments,
                                        [&](const PlacedSegment* placed) {
                                          return placed->segment->has_records() &&
                                                 earlier.contains(folder_of(placed->log->path));
                                        }) &&
                    job_exit->placed().log->summary->latest_source.empty();
}

}  // namespace nanwatch
