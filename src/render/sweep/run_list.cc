#include "render/sweep/run_list.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstring>
#include <nlohmann/json.hpp>

#include "render/answer_text.h"
#include "render/verdict_json.h"
#include "render/verdict_words.h"
#include "util/text.h"

namespace nanwatch {
namespace {

constexpr std::array<std::string_view, 7> kWorstFirst = {
    "DIVERGED", "STALLED", "CRASHED", "CANCELLED", "RECOVERED", "HEALTHY", "WAITING"};
constexpr std::ptrdiff_t kWordsForTheDead = 4;
constexpr std::size_t kMostCauseBytes = 64;

std::ptrdiff_t place_among_worst(const Verdict& verdict) {
  return std::ranges::find(kWorstFirst, headline_word(verdict.latest())) - kWorstFirst.begin();
}

bool is_dead(const Verdict& verdict) { return place_among_worst(verdict) < kWordsForTheDead; }

// That of the worker that got furthest, unless another's is bad.
std::optional<double> latest_loss(const Attempt& attempt) {
  const WorkerState* shown = nullptr;
  const auto order = [](const WorkerState* worker) {
    return std::pair(worker->bad_now, sort_key(worker->last));
  };
  for (const WorkerState& worker : attempt.workers) {
    if (worker.loss && (shown == nullptr || order(&worker) > order(shown))) shown = &worker;
  }
  return shown != nullptr ? shown->loss : std::nullopt;
}

Json position_or_null(const Position& position) {
  return position.known() ? position_json(position) : Json();
}

std::string cause_of(const Verdict& verdict) {
  const Attempt& attempt = verdict.latest();
  if (attempt.failure && attempt.status != Status::kDiverged) return failure_text(*attempt.failure);
  if (const auto& onset = attempt.onset) {
    const std::string place = position_text(onset->position, verdict.step_word);
    return (onset->position.known() ? place + ": " : "") + onset_detail(*onset);
  }
  if (attempt.ending == Ending::kStalled) return one_line_summary(attempt, verdict.step_word);
  const auto diverged = std::ranges::count(verdict.earlier(), Status::kDiverged, &Attempt::status);
  return diverged > 0 ? counted(diverged, "earlier attempt") + " diverged" : "";
}

std::string resume_cell(const Verdict& verdict) {
  if (verdict.resume.resume_from) return *verdict.resume.resume_from;
  if (!is_dead(verdict) || verdict.latest().status == Status::kUnknown) return "";
  return verdict.resume.state == ResumeAdvice::State::kDone ? "none" : "not scanned";
}

std::string age_text(Duration age) {
  using namespace std::chrono;
  if (age >= days(2)) return fmt::format("{} d", floor<days>(age).count());
  if (age >= hours(2)) return fmt::format("{} h", floor<hours>(age).count());
  if (age >= minutes(2)) return fmt::format("{} min", floor<minutes>(age).count());
  return fmt::format("{} s", floor<seconds>(std::max(age, Duration())).count());
}

using Cells = std::array<std::string, 7>;
constexpr std::size_t kHeadlineCell = 1;

Cells cells_of(const Verdict& verdict, WallTime now) {
  const Attempt& attempt = verdict.latest();
  const std::optional<double> loss = latest_loss(attempt);
  const Position& last = attempt.furthest;
  Cells cells = {verdict.run,
                 std::string(headline_word(attempt)),
                 last.step && !last.epoch ? std::to_string(*last.step)
                                          : position_text(last, verdict.step_word),
                 loss ? fmt::format("{:.4g}", std::isnan(*loss) ? NAN : *loss) : "",
                 shortened(cause_of(verdict), kMostCauseBytes),
                 resume_cell(verdict),
                 verdict.last_written ? age_text(now - *verdict.last_written) : ""};
  if (!last.known()) cells[2].clear();
  for (std::string& cell : cells) cell = cell.empty() ? "-" : printable(cell);
  return cells;
}

std::size_t columns_taken(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0) != 0x80; });
}

std::string totals_text(const std::vector<Verdict>& runs) {
  std::vector<std::string> parts;
  for (const std::string_view word : kWorstFirst) {
    const auto count = std::ranges::count(
        runs, word, [](const Verdict& run) { return headline_word(run.latest()); });
    if (count == 0) continue;
    std::string& part = parts.emplace_back(fmt::format("{} {}", count, word));
    for (char& letter : part) letter = static_cast<char>(std::tolower(letter));
  }
  return fmt::format("{}: {}", counted(std::ssize(runs), "run"), fmt::join(parts, ", "));
}

}  // namespace

bool is_worse(const Verdict& a, const Verdict& b) {
  const std::ptrdiff_t lead = place_among_worst(a) - place_among_worst(b);
  return (lead != 0 ? lead : ::strverscmp(a.run.c_str(), b.run.c_str())) < 0;
}

Json run_entry(const Verdict& verdict, std::optional<WallTime> last_read) {
  const Attempt& attempt = verdict.latest();
  const std::optional<double> loss = latest_loss(attempt);
  // A record that was already on disk is read long after it was written.
  std::optional<WallTime> progress = last_read ? last_read : verdict.last_written;
  if (verdict.last_written) progress = std::min(progress, verdict.last_written);
  if (attempt.records == 0) progress = last_read;
  return {{"run", verdict.run},
          {"url", "/api/v1/runs/" + percent_encoded(verdict.run)},
          {"format", verdict.format.empty() ? Json() : Json(verdict.format)},
          {"records", verdict.total_records},
          {"attempts", attempt.number},
          {"status", status_json(attempt)},
          {"failure", attempt.failure ? Json(name_of(attempt.failure->kind)) : Json()},
          {"confirmed", attempt.confirmed},
          {"ending", name_of(attempt.ending)},
          {"headline", headline_word(attempt)},
          {"dead", is_dead(verdict)},
          {"summary", one_line_summary(attempt, verdict.step_word)},
          {"step_word", verdict.step_word},
          {"last", position_or_null(attempt.furthest)},
          {"loss", json_number(loss)},
          {"onset", position_or_null(attempt.onset ? attempt.onset->position : Position())},
          {"resume_from", json_or_null(verdict.resume.resume_from)},
          {"last_progress", progress ? Json(time_text(*progress)) : Json()},
          {"caught_up", true},
          {"missing", Json::array()}};
}

std::string run_table(const std::vector<Verdict>& runs, WallTime now, const Palette& palette) {
  std::vector<Cells> rows = {
      {"RUN", "STATE", "LAST STEP", "LOSS", "ONSET OR CAUSE", "RESUME FROM", "AGE"}};
  for (const Verdict& run : runs) rows.push_back(cells_of(run, now));
  std::array<std::size_t, std::tuple_size_v<Cells>> widths{};
  for (const Cells& row : rows) {
    for (std::size_t at = 0; at < row.size(); ++at)
      widths[at] = std::max(widths[at], columns_taken(row[at]));
  }
  std::string text;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (std::size_t at = 0; at < widths.size(); ++at) {
      const std::string& cell = rows[row][at];
      text += row == 0              ? palette.faint(cell)
              : at == kHeadlineCell ? painted_headline(runs[row - 1].latest(), palette)
                                    : cell;
      text +=
          at + 1 < widths.size() ? std::string(widths[at] - columns_taken(cell) + 2, ' ') : "\n";
    }
  }
  return text + '\n' + totals_text(runs) + '\n';
}

std::string runs_json_text(const std::vector<Verdict>& runs) {
  Json listed = Json::array();
  for (const Verdict& run : runs) listed.push_back(verdict_json(run));
  return json_text({{"schema", 1}, {"runs", std::move(listed)}}, 2);
}

}  // namespace nanwatch
