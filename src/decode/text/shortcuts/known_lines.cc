#include "decode/text/shortcuts/known_lines.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "decode/text/failure/failure_reader.h"
#include "decode/text/fallback/first_record.h"
#include "decode/text/line_splitter.h"
#include "decode/text/shortcuts/match_memo.h"

namespace nanwatch {
namespace {

constexpr std::size_t kMostLineStarts = 8;
// Learning costs several lines' time, which a format whose lines' starts never repeat must not pay.
constexpr std::uint64_t kLearnOneIn = 16;
constexpr std::uint64_t kReorderOneIn = 64;

bool holds_record(const LineSearch::Hit& hit) { return hit.entry->record != nullptr; }

}  // namespace

const LineSearch::Hits& KnownLine::hits() const {
  static const LineSearch::Hits none;
  return shared_hits ? *shared_hits : none;
}

std::size_t KnownLine::bytes_in_use() const {
  const auto offset = [this](const void* part) {
    return std::min(std::bit_cast<std::uintptr_t>(part) - std::bit_cast<std::uintptr_t>(this),
                    sizeof(KnownLine));
  };
  if (kind == Kind::kSearched && !is_read)
    return has_prefix ? offset(&reading) : offset(&peeled.prefix);
  const auto& values = reading.result.values;
  return offset(values.data() + values.size());
}

void KnownLines::recall(std::string_view line, const Context& context, KnownLine& known) {
  known.kind = KnownLine::Kind::kUnknown;
  if (!recall_start(line, context, known) && !context.only_starts)
    recall_whole(line, context, known);
}

void KnownLines::peel(std::span<Prefix> prefixes, std::string_view line, const LinePrefix& outer,
                      bool wants_tag, KnownLine& known) {
  PrefixedLine& peeled = known.peeled;
  peeled.text = line;
  known.has_prefix = !prefixes.empty();
  known.has_launcher_prefix = false;
  if (prefixes.empty()) return;
  peeled.prefix = outer;
  peeled.tag.reset();
  for (Prefix& prefix : prefixes) {
    peeled.take(*prefix.rule, prefix.in(line), wants_tag);
    known.has_launcher_prefix = known.has_launcher_prefix || !prefix.rule->own;
  }
}

// Patterns can look past their match, so a start is trusted only if the rest is familiar too.
bool KnownLines::recall_start(std::string_view line, const Context& context, KnownLine& known) {
  const auto start = std::ranges::find_if(
      starts_, [&](const Start& each) { return starts_with_shape(line, each.shape); });
  if (start == starts_.end() || start->entry->format != context.usual.format) return false;
  const Match& head = start->head.in(line);
  RecordReader::Result& result = known.reading.result;
  if (!reader_.read_familiar(*start->entry, head, line.substr(start->head.at + head.end), result) ||
      result.record.cut || result.holds_tag)
    return false;
  known.kind = KnownLine::Kind::kRecord;
  known.reading.entry = start->entry;
  peel(start->prefixes, line, context.outer, context.wants_tag, known);
  if (start != starts_.begin() && ++found_behind_ % kReorderOneIn == 0)
    std::iter_swap(start, start - 1);
  return true;
}

void KnownLines::offer_start(std::string_view line, const PrefixChain& chain,
                             const Catalog::Entry& entry) {
  if (offers_++ % kLearnOneIn != 0) return;
  Start start{.entry = &entry};
  std::string_view rest = line;
  std::size_t seen = 0;
  const auto learn = [&](const Pattern& pattern, PlacedMatch& found) {
    rest = without_indent(rest);
    if (pattern.tells_digits_apart() || !pattern.match_at(rest, 0, found.match)) return false;
    found.at = line.size() - rest.size();
    // The byte after a match is what ended it.
    seen = std::max(seen, found.at + found.match.capture(0).size() + 1);
    rest.remove_prefix(found.match.end);
    return true;
  };
  for (const PrefixRule* rule : chain) {
    if (rule == nullptr) break;
    Prefix& prefix = start.prefixes.emplace_back();
    prefix.rule = rule;
    if ((rule->unless && rule->unless->tells_digits_apart()) || !learn(rule->pattern, prefix))
      return;
  }
  if (!learn(entry.record->pattern, start.head) || seen > line.size()) return;
  start.shape = shape_of(line.substr(0, seen));
  if (starts_.size() == kMostLineStarts) starts_.pop_back();
  starts_.insert(starts_.begin(), std::move(start));
}

void KnownLines::recall_whole(std::string_view line, const Context& context, KnownLine& known) {
  thread_local ByLineShape<Whole> of_thread(kWholeLinesKept);
  Whole* whole = (memory_ == Memory::kOwn ? own_wholes_ : of_thread).find(line);
  if (whole == nullptr) return;
  if (whole->catalog != catalog_.id() || whole->usual != context.usual) {
    *whole = {.catalog = catalog_.id(), .usual = context.usual};
    bool learnt = false;
    whole->is_known =
        MatchMemo::holds_for_any_digits(line, [&] { learnt = learn_whole(line, *whole); }) &&
        learnt;
  }
  if (!whole->is_known) return;
  const bool tears = context.outer.tears ||
                     std::ranges::any_of(whole->prefixes, &PrefixRule::tears, &Prefix::rule);
  peel(whole->prefixes, line, context.outer, context.wants_tag || tears, known);
  const std::string_view text = without_indent(known.peeled.text);
  known.kind = KnownLine::Kind::kSearched;
  known.names_error = whole->names_error;
  if (known.shared_hits != whole->hits) known.shared_hits = whole->hits;
  known.is_read = false;
  auto& [entry, head, until] = whole->record;
  if (entry == nullptr) return;
  head.text = text.data();
  known.reading.entry = entry;
  known.reading.take_head(head);
  known.is_read = reader_.read_familiar(*entry, head, text.substr(head.end, until - head.end),
                                        known.reading.result);
}

bool KnownLines::learn_whole(std::string_view line, Whole& whole) {
  PrefixedLine peeled(line, {});
  while (whole.prefixes.size() < kMostPrefixes) {
    const std::string_view text = without_indent(peeled.text);
    Prefix prefix;
    prefix.at = line.size() - text.size();
    prefix.rule = peeler_.peel(text, prefix.match);
    if (peeled.ends_before(prefix.rule)) break;
    if (prefix.rule->wraps()) return false;
    peeled.take(*prefix.rule, prefix.match, true);
    whole.prefixes.push_back(prefix);
  }
  if (peeled.tag && peeled.tag->rule->splits && peeled.next_tag() < peeled.tag->text.size())
    return false;
  const std::string_view text = without_indent(peeled.text);
  whole.names_error = FailureReader::names_error(text);
  const LineSearch::Hits hits = search_.find(text, whole.usual);
  if (hits.empty()) {
    whole.record.entry = first_fallback_record(catalog_, text, whole.record.match);
    whole.record.until = text.size();
    return true;
  }
  // Not make_shared, whose count would be written in the same cache line.
  whole.hits = std::make_unique<const LineSearch::Hits>(hits);
  const auto record = std::ranges::find_if(hits, holds_record);
  if (record == hits.end()) return true;
  whole.record = *record;
  // One that can be known by its start is left to the parser, which then offers that.
  const RecordRule& rule = *record->entry->record;
  return hits.size() > 1 || record->match.begin > 0 || rule.kind != RecordKind::kTrain ||
         rule.redrawn;
}

}  // namespace nanwatch
