#include "detect/summary/failure_detail.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <utility>

#include "util/hash.h"
#include "util/text.h"

namespace nanwatch {
namespace {

constexpr std::size_t kWordingBytes = 100;
constexpr std::size_t kWorkLinesKept = 4;

// The denominators of the fractions in `text` whose numerator is `count`, in order.
std::vector<std::int64_t> totals_of(std::string_view text, std::int64_t count) {
  std::vector<std::int64_t> totals;
  for (std::size_t slash = text.find('/'); slash != text.npos; slash = text.find('/', slash + 1)) {
    const std::string_view before = trimmed(text.substr(0, slash));
    const std::string_view above = before.substr(before.find_last_not_of("0123456789") + 1);
    const std::string_view below = trimmed(text.substr(slash + 1));
    std::int64_t done = -1;
    std::int64_t total = -1;
    std::from_chars(above.data(), above.data() + above.size(), done);
    std::from_chars(below.data(), below.data() + below.size(), total);
    if (done == count && total >= count && total > 0) totals.push_back(total);
  }
  return totals;
}

}  // namespace

FailureDetail failure_detail_of(const Event& event, std::optional<WallTime> seen) {
  return {.sign = *event.sign,
          .named_ranks = {event.named_ranks.begin(), event.named_ranks.end()},
          .named_local_rank = event.named_local_rank,
          .traceback = {event.traceback.begin(), event.traceback.end()},
          .collectives = event.collectives,
          .seen = seen};
}

std::uint64_t variant_of(const Event& event) {
  const bool is_place = event.sign->role == FailureRole::kPlace;
  return stable_hash(fmt::format(
      "{}|{}|{}|{}|{}|{}", event.traits.raised == Raised::kUnknown ? "" : wording_of(event.text),
      event.named_rank.value_or(-1), fmt::join(event.named_ranks, ","), event.named_host,
      event.collectives ? event.collectives->group : "", is_place ? event.value.value_or(0) : 0));
}

std::string wording_of(std::string_view error) {
  std::string wording;
  bool in_address = false;
  char previous = 0;
  for (const char byte : trimmed(error)) {
    const auto code = static_cast<unsigned char>(byte);
    in_address = (previous == '0' && byte == 'x') || (in_address && std::isxdigit(code) != 0);
    if (!in_address && std::isdigit(code) == 0 && byte != '.') wording += byte;
    if (wording.size() == kWordingBytes) break;
    previous = byte;
  }
  return wording;
}

void WorkLines::add(const Event& event) {
  const bool moved = event.kind == EventKind::kProgress && bar_step != event.position.step;
  if (moved) bar_step = event.position.step;
  if (!moved && event.kind != EventKind::kSave) return;
  if (latest.size() == kWorkLinesKept) latest.erase(latest.begin());
  latest.push_back(event.line);
}

bool WorkLines::went_on_after(std::int64_t line) const {
  return latest.size() == kWorkLinesKept && latest.front() > line;
}

[[gnu::noinline]] Position planned_end(const Record& record) {
  const auto& [epoch, step] = record.position;
  Position end;
  // The epoch is printed before the step, which decides between them when their counts are equal.
  if (step) {
    if (const auto totals = totals_of(record.text, *step); !totals.empty())
      end.step = totals.back();
  }
  if (epoch) {
    const auto whole = static_cast<std::int64_t>(*epoch);
    const auto totals = totals_of(record.text, whole);
    if (totals.size() > (step == whole ? 1U : 0U)) end.epoch = totals.front();
  }
  return end;
}

}  // namespace nanwatch
