#include "resume/saves/save_holder.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "resume/locate.h"
#include "resume/placement.h"
#include "resume/saves/ruin_tracker.h"

namespace nanwatch {
namespace {

namespace fs = std::filesystem;

// Files under ever new names, such as dumps of samples, must not pile up.
constexpr std::size_t kMostHeld = 16;

// What the logs would vouch for if the next record were bad.
RunHistory as_if_diverged(RunHistory history) {
  if (!history.attempts.empty()) history.attempts.back().diverged = true;
  return history;
}

}  // namespace

void SaveHolder::inherit(std::vector<fs::path> folders) { inherited_ = std::move(folders); }

void SaveHolder::inherit(const Checkpoint& checkpoint) {
  if (!original_of(checkpoint.path).empty()) return;
  const std::string path = add(checkpoint);
  if (path == checkpoint.path) return;
  inherited_.push_back(saves_.back().held.folder);
  saves_.pop_back();
}

std::string SaveHolder::add(const Checkpoint& checkpoint) {
  largest_save_ = std::max(largest_save_, checkpoint.bytes());
  // A model saved straight into the run's folder is its result, and nothing rotates that.
  std::error_code ignored;
  if (std::ranges::any_of(given_, [&](const std::string& path) {
        return fs::is_directory(path, ignored) && fs::equivalent(path, checkpoint.path, ignored);
      })) {
    return checkpoint.path;
  }
  try {
    HeldCheckpoint held = hold_checkpoint(checkpoint);
    FileVersions versions = versions_of(held.files);
    return saves_.emplace_back(Save{checkpoint, std::move(held), std::move(versions)}).held.path;
  } catch (const std::exception& failure) {
    if (fs::exists(checkpoint.files.front(), ignored)) problem_ = failure.what();
    return checkpoint.path;
  }
}

void SaveHolder::settle(const std::string& path, const std::optional<Inspection>& found) {
  if (!found || !found->usable)
    return release_if([&](const Save& save) { return save.held.path == path; });
  for (Save& save : saves_) {
    if (save.held.path != path) continue;
    save.sound = true;
    save.checkpoint.mark = found->mark();
  }
}

void SaveHolder::release_if(const std::function<bool(const Save&)>& unwanted) {
  saves_.remove_if([&](const Save& save) {
    if (!unwanted(save)) return false;
    release_held(save.held.folder);
    return true;
  });
}

void SaveHolder::tidy(const RunHistory* history) {
  release_if([&](const Save& save) {
    if (!save.sound || versions_of(save.held.files) == save.versions) return false;
    // A save that was only paused goes on under its own number.
    if (has_reusable_name(save.checkpoint)) {
      problem_ = fmt::format("{} is overwritten in place; have the trainer number its saves",
                             save.checkpoint.path);
    }
    return true;
  });
  keep_the_last_good(history);
  leave_room();
}

void SaveHolder::keep_the_last_good(const RunHistory* history) {
  std::map<std::string, std::vector<const Save*>> by_series;
  for (const Save& save : saves_) {
    if (save.sound) by_series[series_key(save.checkpoint)].push_back(&save);
  }
  std::set<const Save*> wanted;
  bool has_good_one = false;
  for (const auto& [series, sound] : by_series) {
    std::vector<Checkpoint> checkpoints;
    for (const Save* save : sound) checkpoints.push_back(save->checkpoint);
    const Save* vouched = nullptr;
    if (history != nullptr) {
      const std::vector<SaveTiming> timings =
          place_checkpoints(checkpoints, as_if_diverged(*history));
      for (std::size_t i = 0; i < sound.size(); ++i) {
        if (timings[i].when == SaveTiming::When::kSafe) vouched = sound[i];
      }
    }
    // With no word from a log, only the next sound save speaks for one.
    if (vouched == nullptr && sound.size() > 1) vouched = sound[sound.size() - 2];
    wanted.insert({sound.back(), vouched});
    has_good_one = has_good_one || (vouched != nullptr && vouched->checkpoint.mark.known());
  }
  std::size_t left = saves_.size();
  release_if([&](const Save& save) {
    const bool goes = save.sound && (!wanted.contains(&save) || left > kMostHeld);
    if (goes) --left;
    return goes;
  });
  if (has_good_one) std::ranges::for_each(std::exchange(inherited_, {}), release_held);
}

// Twice a save's size, since the next may begin at any moment between two looks. The newest goes
// first, because the oldest is the surest.
void SaveHolder::leave_room() {
  const auto in_the_way = [&](const fs::path& folder) {
    if (free_bytes_(folder) / 2 >= largest_save_ || !outlives_original(folder)) return false;
    problem_ = "its disk would have no room for the next save";
    return true;
  };
  for (auto save = saves_.end(); save != saves_.begin();) {
    if (!in_the_way((--save)->held.folder)) continue;
    release_held(save->held.folder);
    save = saves_.erase(save);
  }
  std::erase_if(inherited_, [&](const fs::path& folder) {
    if (!in_the_way(folder)) return false;
    release_held(folder);
    return true;
  });
}

void SaveHolder::finish(Need need) {
  const auto unwanted = [&](const fs::path& folder) {
    return need == Need::kNone || !outlives_original(folder);
  };
  release_if([&](const Save& save) { return unwanted(save.held.folder); });
  for (const fs::path& folder : inherited_) {
    if (unwanted(folder)) release_held(folder);
  }
}

bool SaveHolder::holds() const {
  return !inherited_.empty() || std::ranges::any_of(saves_, &Save::sound);
}

}  // namespace nanwatch
