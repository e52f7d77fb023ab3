#include "render/chart_marks.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>

#include "checkpoint/discover/naming.h"

namespace nanwatch {
namespace {

// A save line may give a relative path, or leave out the extension.
std::string save_kind(const SaveLine& save, const ResumeAdvice& scan) {
  const std::filesystem::path name = std::filesystem::path(save.path).filename();
  const auto same = [&](const ResumeAdvice::ScannedCheckpoint& checkpoint) {
    const std::filesystem::path path = checkpoint.path;
    return path.filename() == name || path.stem() == name;
  };
  const auto scanned = std::ranges::find_if(scan.checkpoints, same);
  if (std::ranges::count_if(scan.checkpoints, same) != 1) return "checkpoint";
  return scanned->objection.empty() ? "checkpoint usable" : "checkpoint unusable";
}

// The step in a checkpoint's name may be of another count than the log's, so it is believed only
// where it lies between the records around the save line.
std::optional<Position> exact_save_position(const SaveLine& save, const Attempt& attempt) {
  const std::optional<std::int64_t> step =
      save.named.step ? save.named.step
                      : spelled_mark(std::filesystem::path(save.path).filename().string()).step;
  if (!step || !save.after.step || *step < *save.after.step) return std::nullopt;
  const bool bounded = save.before.step && save.before.epoch == save.after.epoch;
  const std::int64_t reach =
      bounded ? *save.before.step - *save.after.step : attempt.log_interval.value_or(0);
  if (*step - *save.after.step > reach) return std::nullopt;
  return Position{save.after.epoch, step};
}

}  // namespace

Json chart_marks_json(const Attempt& attempt, std::string_view step_word,
                      const ResumeAdvice& scan) {
  Json marks = Json::array();
  const auto add = [&](std::string_view kind, std::string_view near, const Position& at,
                       const std::string& text) {
    if (!at.known()) return;
    marks.push_back({{"kind", kind},
                     {"at", position_json(at)},
                     {"text", fmt::format("{}{}: {}", near, position_text(at, step_word), text)}});
  };
  std::map<std::string_view, const SaveLine*> last_save;  // The one that the scan saw.
  for (const SaveLine& save : attempt.saves) last_save[save.path] = &save;
  for (const SaveLine& save : attempt.saves) {
    const std::string kind = last_save[save.path] == &save ? save_kind(save, scan) : "checkpoint";
    const std::string text = "saved " + (save.path.empty() ? "a checkpoint" : save.path);
    if (const auto exact = exact_save_position(save, attempt)) {
      add(kind, "", *exact, text);
    } else if (save.after.known()) {
      add(kind, "after ", save.after, text);
    } else {
      add(kind, "before ", save.before, text);
    }
  }
  for (const Finding& finding : attempt.findings) {
    if (!finding.precursor) continue;
    if (finding.where && finding.where->position.known()) {
      add("precursor", "", finding.where->position, finding.summary);
    } else {
      add("precursor", "after ", finding.after, finding.summary);
    }
  }
  return marks;
}

}  // namespace nanwatch
