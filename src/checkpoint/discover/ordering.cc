#include "checkpoint/discover/ordering.h"

#include <re2/re2.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <map>
#include <tuple>
#include <utility>

#include "checkpoint/discover/grouping.h"
#include "checkpoint/discover/naming.h"
#include "checkpoint/formats/layout.h"

namespace nanwatch {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kEndOfEpoch = std::numeric_limits<std::int64_t>::max();

ProgressMark stored_mark(const Checkpoint& checkpoint) {
  if (checkpoint.entries.empty()) return {};
  const std::string& entry = checkpoint.entries[0];
  for (const std::string_view without : {".safetensors", ".json", ".metadata"}) {
    if (entry.ends_with(without)) return {};
  }
  try {
    return read_layout(entry).mark;
  } catch (const std::exception&) {
    return {};  // The scan will say what is wrong with it.
  }
}

// The file goes on with the whole history, so only its start is read.
std::optional<double> stated_epochs(const Checkpoint& checkpoint) {
  const auto state = std::ranges::find_if(checkpoint.files, [](const std::string& file) {
    return file.ends_with("/trainer_state.json");
  });
  std::error_code ignored;
  if (state == checkpoint.files.end() || !fs::is_regular_file(*state, ignored)) return std::nullopt;
  std::string start(4096, '\0');
  std::ifstream(*state).read(start.data(), std::ssize(start));
  static const RE2 epoch(R"(^[^\[]*?"epoch": *(\d{1,9}(?:\.\d+)?(?:e-\d+)?)[,}\s])", RE2::Latin1);
  double epochs = 0;
  return RE2::PartialMatch(start, epoch, &epochs) ? std::optional(epochs) : std::nullopt;
}

// `alone`: no other checkpoint is named like it.
void find_mark(Checkpoint& checkpoint, bool alone, MarksFrom marks) {
  const fs::path path(checkpoint.path);
  std::error_code ignored;
  const bool is_folder = fs::is_directory(path, ignored);
  // The dot lets a name that is only a number count as a step.
  if (is_folder) checkpoint.mark = spelled_mark(folder_name(path) + '.');
  checkpoint.mark_is_sure = is_folder && checkpoint.mark.step;
  if (checkpoint.mark_is_sure) return;

  // Content comes first: the number in "checkpoint12.pt" can be a step or an epoch.
  ProgressMark mark = marks == MarksFrom::kHeaders ? stored_mark(checkpoint) : ProgressMark{};
  ProgressMark named = checkpoint.mark;
  if (mark.epoch && !named.epoch && named.step &&
      (*named.step == *mark.epoch || *named.step - 1 == *mark.epoch)) {
    named.step.reset();
  }
  const std::string name = path.filename();
  const std::string above = path.parent_path().filename();
  checkpoint.mark_is_sure = mark.known() || spelled_mark(name).known() || is_step_folder(above);
  // The 50 of a lone "resnet50.pth" is no step.
  if (!spelled_mark(name).known() && !is_folder && alone && !has_separate_number(name)) named = {};
  mark.fill_from(named);
  if (is_step_folder(above)) mark.fill_from(spelled_mark(above));
  checkpoint.mark = mark;
}

// Puts every mark on one scale. An epoch without a step stands after that epoch's known steps.
std::vector<std::pair<std::int64_t, std::int64_t>> ranks_of(const std::vector<Checkpoint>& all) {
  const bool by_epoch =
      std::ranges::all_of(all, [](const Checkpoint& c) { return c.mark.epoch || !c.mark.step; });
  std::vector<std::pair<std::int64_t, std::int64_t>> ranks;
  for (const Checkpoint& checkpoint : all) {
    const auto& [epoch, step] = checkpoint.mark;
    if (!epoch && !step) {
      ranks.emplace_back(-1, -1);
    } else if (by_epoch) {  // Right whether or not steps restart with each epoch.
      ranks.emplace_back(*epoch, step.value_or(kEndOfEpoch));
    } else if (step) {
      ranks.emplace_back(*step, -1);
    } else {
      std::int64_t reached = 0;
      for (const Checkpoint& other : all) {
        if (other.mark.epoch && other.mark.epoch <= epoch) {
          reached = std::max(reached, other.mark.step.value_or(0));
        }
      }
      ranks.emplace_back(reached, *epoch);
    }
  }
  return ranks;
}

}  // namespace

std::string series_of(const Checkpoint& checkpoint) {
  return fs::path(checkpoint.path).parent_path() / checkpoint.series_name();
}

void put_in_order(std::vector<Checkpoint>& checkpoints, MarksFrom marks) {
  std::map<std::string, int> series;
  for (const Checkpoint& checkpoint : checkpoints) ++series[series_of(checkpoint)];
  for (Checkpoint& checkpoint : checkpoints) {
    find_mark(checkpoint, series[series_of(checkpoint)] == 1, marks);
    checkpoint.epochs_done = stated_epochs(checkpoint);
  }
  const auto ranks = ranks_of(checkpoints);
  using Key = std::tuple<decltype(ranks)::value_type, bool, fs::file_time_type, std::string>;
  std::multimap<Key, Checkpoint> sorted;
  for (std::size_t i = 0; i < checkpoints.size(); ++i) {
    Checkpoint& checkpoint = checkpoints[i];
    // Of two copies the numbered one is offered: best.pt or last.pt will be overwritten.
    const ProgressMark named = spelled_mark(fs::path(checkpoint.path).filename().string());
    std::error_code ignored;
    checkpoint.written = fs::last_write_time(
        checkpoint.files.empty() ? checkpoint.path : checkpoint.files[0], ignored);
    Key key{ranks[i], named.known(), checkpoint.written, checkpoint.path};
    sorted.emplace(std::move(key), std::move(checkpoint));
  }
  checkpoints.clear();
  for (auto& [key, checkpoint] : sorted) checkpoints.push_back(std::move(checkpoint));
}

}  // namespace nanwatch
