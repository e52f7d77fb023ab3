#include "decode/text/line_search.h"

#include <algorithm>

namespace nanwatch {

LineSearch::Hits LineSearch::find(std::string_view text, UsualFormat usual) {
  catalog_.entry_set().match(text, found_);
  Hits hits;
  if (found_.empty()) return hits;
  const Format* format = format_of_records(usual.format);
  if (format == nullptr && usual.settled) format = usual.format;

  // Each candidate keeps its next match, so a line of many records is searched only once.
  boost::container::small_vector<Hit, 4> candidates;
  for (const int index : found_) {
    const Catalog::Entry& entry = catalog_.entries()[index];
    const bool applies = entry.prefix != nullptr || format == nullptr || entry.format == format ||
                         entry.format->is_common() ||
                         (entry.message != nullptr && entry.message->kind == EventKind::kFatal);
    if (!applies) continue;
    Hit& hit = candidates.emplace_back();
    hit.entry = &entry;
    hit.until = text.size();
    if (!entry.pattern().find(text, 0, hit.match)) candidates.pop_back();
  }
  if (std::ranges::all_of(candidates, [](const Hit& hit) { return hit.entry->prefix; }))
    return hits;

  // A fallback's wording is broad, and must not hide the message that names the rank or the tensor.
  const auto reports_nonfinite = [](const Hit& hit, bool guessed) {
    return hit.entry->message != nullptr && is_nonfinite(hit.entry->message->kind) &&
           hit.entry->format->guessed == guessed;
  };
  if (std::ranges::any_of(candidates,
                          [&](const Hit& hit) { return reports_nonfinite(hit, false); })) {
    const auto is_broad = [&](const Hit& hit) { return reports_nonfinite(hit, true); };
    candidates.erase(std::ranges::remove_if(candidates, is_broad).begin(), candidates.end());
  }

  while (!candidates.empty()) {
    const Hit& first =
        *std::ranges::min_element(candidates, {}, [](const Hit& hit) { return hit.match.begin; });
    if (!hits.empty()) hits.back().until = first.match.begin;
    hits.push_back(first);
    const std::size_t from = std::max(first.match.end, first.match.begin + 1);
    for (auto hit = candidates.begin(); hit != candidates.end();) {
      const bool more =
          hit->match.begin >= from || hit->entry->pattern().find(text, from, hit->match);
      hit = more ? hit + 1 : candidates.erase(hit);
    }
  }
  return hits;
}

const Format* LineSearch::format_of_records(const Format* usual) const {
  const Format* first = nullptr;
  for (const int index : found_) {
    const Catalog::Entry& entry = catalog_.entries()[index];
    if (entry.record == nullptr) continue;
    if (entry.format == usual) return usual;
    if (first == nullptr) first = entry.format;
  }
  return first;
}

}  // namespace nanwatch
