#include "alert/incident_printer.h"

#include <fmt/core.h>
#include <unistd.h>

#include <sstream>
#include <utility>

#include "render/answer_text.h"
#include "render/verdict_json.h"
#include "render/verdict_words.h"
#include "util/console.h"
#include "util/log.h"
#include "util/text.h"

namespace nanwatch {
namespace {

// Thousands of ranks report within a second, and each would refine the spread.
constexpr auto kBetweenRefinements = std::chrono::milliseconds(500);

}  // namespace

IncidentPrinter::IncidentPrinter(Style style)
    : style_(style), palette_(Palette::for_stream(STDOUT_FILENO)) {}

void IncidentPrinter::update(const RunStatus& run) {
  if (!run.caught_up) return;
  const Verdict& verdict = *run.verdict;
  const auto now = std::chrono::steady_clock::now();
  if (verdict.latest().status != Status::kUnknown &&
      std::exchange(announced_[run.name], verdict.format) != verdict.format) {
    log::info("{}: reading {} lines", run.name, verdict.format);
  }
  for (const Incident& incident : run.incidents) {
    const bool is_open = incident.state == Incident::State::kOpen;
    if (!is_open && !printed_.contains(incident.id)) continue;
    const auto [entry, is_new] = printed_.try_emplace(incident.id);
    LastPrinted& printed = entry->second;
    const bool same_state = !is_new && printed.state == incident.state;
    std::string text = describe(run, incident);
    const bool refines =
        incident.kind == Incident::Kind::kDivergence || incident.kind == Incident::Kind::kFailure;
    if (same_state && (text == printed.text || !refines)) continue;
    const std::string line = style_ == Style::kJson ? verdict_json_text(verdict) + '\n' : text;
    if (same_state && now < printed.at + kBetweenRefinements && !run.ended) {
      printed.held = line;
      continue;
    }
    print_to_stdout(line);
    printed = {std::move(text), incident.state, now};
    if (!is_open) printed_.erase(entry);
  }
}

void IncidentPrinter::wind_down() {
  for (auto& [id, printed] : printed_) print_to_stdout(std::exchange(printed.held, {}));
}

std::string IncidentPrinter::describe(const RunStatus& run, const Incident& incident) const {
  const Verdict& verdict = *run.verdict;
  const auto line = [&](const std::string& word, const std::string& text) {
    return fmt::format("nanwatch: {} {}: {}\n", word, printable(run.name), printable(text));
  };
  if (incident.state == Incident::State::kRecovered)
    return line(palette_.good("RECOVERED"), "training goes on");
  if (incident.state == Incident::State::kSuperseded) {
    return line(palette_.strong("RESTARTED"),
                fmt::format("attempt {} has begun", verdict.latest().number));
  }
  if (incident.kind == Incident::Kind::kStall)
    return line(palette_.bad("STALLED"), incident.summary);
  if (incident.kind == Incident::Kind::kFailure) {
    const auto& failure = verdict.latest().failure;
    const bool cancelled = failure && is_cancellation(failure->kind);
    return line(cancelled ? palette_.warning("CANCELLED") : palette_.bad("CRASHED"),
                incident.summary);
  }
  if (incident.kind == Incident::Kind::kRule)
    return line(palette_.warning("WARNING"), incident.summary);
  std::string text = incident.summary;
  if (const auto& onset = verdict.latest().onset) {
    text += fmt::format(" ({}{})", onset->file,
                        onset->line == 0 ? "" : fmt::format(":{}", onset->line));
  }
  if (verdict.latest().confirmed) text += "; confirmed";
  if (verdict.resume.resume_from) text += "; resume from " + *verdict.resume.resume_from;
  if (!verdict.resume.resume_from && verdict.resume.state == ResumeAdvice::State::kDone)
    text += "; no usable checkpoint found";
  return line(palette_.bad("DIVERGED"), text);
}

void print_answer(IncidentPrinter::Style style, const Verdict& verdict) {
  if (!verdict.recognised()) {
    log::warning("{}: no training line recognised in {}; see nanwatch check --explain LOG",
                 verdict.run, counted(verdict.input.lines, "line"));
    return;
  }
  if (style == IncidentPrinter::Style::kJson)
    return print_to_stdout(verdict_json_text(verdict) + '\n');
  std::istringstream lines(answer_text(verdict, Palette::for_stream(STDOUT_FILENO)));
  std::string marked;
  for (std::string line; std::getline(lines, line);) marked += "nanwatch: " + line + '\n';
  print_to_stdout(std::move(marked));
}

}  // namespace nanwatch
