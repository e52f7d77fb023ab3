#include "render/answer_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "render/failure/failure_words.h"
#include "render/origin/origin_answer.h"
#include "render/verdict_words.h"
#include "util/text.h"

namespace nanwatch {
namespace {

constexpr std::size_t kWidth = 100;
constexpr std::size_t kSpansForASparkline = 6;

std::string row(std::string_view label, std::string_view text) {
  return fmt::format("  {:<12}  {}\n", label, text);
}

// Heights are on a log scale, or one spike would flatten the rest.
std::string sparkline(const Verdict& verdict, const Palette& palette) {
  constexpr std::array kBars = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::vector<float> finite;
  std::ranges::copy_if(verdict.latest().loss_outline, std::back_inserter(finite),
                       [](float loss) { return !std::isnan(loss); });
  if (finite.empty() || verdict.latest().loss_outline.size() < kSpansForASparkline) return "";
  const auto [lowest, highest] = std::ranges::minmax(finite);
  const auto scaled = [positive = lowest > 0](double loss) {
    return positive ? std::log(loss) : loss;
  };
  const double range = scaled(highest) - scaled(lowest);
  const std::size_t onset = verdict.latest().onset_span.value_or(SIZE_MAX);
  std::string line;
  for (std::size_t span = 0; span < verdict.latest().loss_outline.size(); ++span) {
    const float loss = verdict.latest().loss_outline[span];
    if (span == onset) line += palette.bad("┃");
    line +=
        std::isnan(loss)
            ? palette.bad("×")
            : kBars.at(range > 0 ? std::lround(7 * (scaled(loss) - scaled(lowest)) / range) : 0);
  }
  return row("loss",
             line + (verdict.latest().onset_span ? palette.faint("    ┃ marks the onset") : ""));
}

std::string paragraph(std::string_view text) {
  std::string lines = " ";
  std::size_t column = 1;
  for (const auto word : std::views::split(text, ' ')) {
    if (column > 1 && column + 1 + word.size() > kWidth) {
      lines += "\n ";
      column = 1;
    }
    lines += ' ';
    lines.append(word.begin(), word.end());
    column += 1 + word.size();
  }
  return lines + '\n';
}

}  // namespace

std::string painted_headline(const Attempt& attempt, const Palette& palette) {
  const std::string_view word = headline_word(attempt);
  if (word == "DIVERGED" || word == "STALLED" || word == "CRASHED") return palette.bad(word);
  return word == "HEALTHY" ? palette.good(word) : palette.warning(word);
}

std::string answer_text(const Verdict& verdict, const Palette& palette) {
  const bool failed = leads_with_failure(verdict.latest());
  std::string text = fmt::format(
      "{}  {}\n\n", painted_headline(verdict.latest(), palette),
      printable(failed ? failure_headline(verdict.latest()) : run_description(verdict)));
  for (const Fact& fact : facts_of(verdict)) {
    const std::string source =
        fact.source.empty() ? "" : "    " + palette.faint(printable(fact.source));
    text += row(fact.label, printable(fact.text) + source);
  }
  if (failed && verdict.latest().status != Status::kUnknown)
    text += row("run", printable(run_description(verdict)));
  text += sparkline(verdict, palette);
  if (!verdict.remarks.empty() || !verdict.next_step.empty()) text += '\n';
  for (const std::string& remark : verdict.remarks) text += paragraph(printable(remark));
  if (!verdict.next_step.empty()) text += paragraph("Next: " + printable(verdict.next_step));
  if (const std::string hint = probe_hint(verdict.latest()); !hint.empty()) text += paragraph(hint);
  return text;
}

}  // namespace nanwatch
