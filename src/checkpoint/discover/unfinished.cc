#include "checkpoint/discover/unfinished.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "checkpoint/discover/grouping.h"
#include "checkpoint/discover/naming.h"
#include "checkpoint/discover/ordering.h"
#include "checkpoint/formats/byte_source.h"
#include "util/error.h"

namespace nanwatch {
namespace {

namespace fs = std::filesystem;
using FileKinds = std::map<std::string, int>;  // How many files have each name, numbers aside.

// Hugging Face's Trainer writes it last, and starts from step 0 without it.
constexpr std::string_view kTrainerState = "trainer_state.json";
// After this many saves in a row with the same files, a run is taken to have changed what it saves.
constexpr int kSavesToChangeHabit = 3;

// Only the outermost brace of indented JSON has no space before it.
bool has_whole_state(const fs::path& folder) try {
  FileSource file(folder / kTrainerState);
  const std::uint64_t length = std::min<std::uint64_t>(file.size(), 8);
  std::string end = file.text(file.size() - length, length);
  end.erase(end.find_last_not_of("\r\n") + 1);
  return end.ends_with('}') && !end.ends_with("  }");
} catch (const Error&) {
  return false;
}

// Finds the Trainer's saves that have no state yet, even where there is no other to compare with.
class TrainerFolders {
 public:
  bool lacks_state(const Checkpoint& checkpoint) {
    const auto holds = [&](std::initializer_list<std::string_view> prefixes) {
      return std::ranges::any_of(checkpoint.files, [&](const fs::path& file) {
        return file.parent_path() == checkpoint.path &&
               std::ranges::any_of(prefixes, [&](std::string_view prefix) {
                 return file.filename().string().starts_with(prefix);
               });
      });
    };
    // Accelerate saves similar files without the Trainer, and its own random states with them.
    if (!is_trainer_name(folder_name(checkpoint.path)) || holds({"random_states_"}) ||
        has_whole_state(checkpoint.path)) {
      return false;
    }
    if (holds({kTrainerState, "training_args.bin", "rng_state"})) return true;
    return holds({"config.json", "adapter_config.json", "scheduler.pt"}) &&
           holds({"model", "pytorch_model", "adapter_model"}) &&
           !never_saves_state(fs::absolute(fs::path(checkpoint.path) / "../").lexically_normal());
  }

 private:
  static bool is_trainer_name(const std::string& name) {
    return without_numbers(name) == "checkpoint-#";
  }

  // A loop of the user's own may call save_pretrained() with the same names. That shows once it has
  // saved twice.
  bool never_saves_state(const fs::path& run_folder) {
    const auto [known, is_new] = never_saves_state_.try_emplace(run_folder);
    if (!is_new) return known->second;
    int saves = 0;
    std::error_code error;
    for (fs::directory_iterator entry(run_folder, error), end; !error && entry != end;
         entry.increment(error)) {
      if (!is_trainer_name(entry->path().filename())) continue;
      if (has_whole_state(entry->path())) return false;
      ++saves;
    }
    return known->second = saves > 1;
  }

  std::map<fs::path, bool> never_saves_state_;
};

FileKinds kinds_of_files(const Checkpoint& checkpoint) {
  FileKinds kinds;
  for (const std::string& file : checkpoint.files) {
    const std::string name = fs::path(file).filename();
    const FileRole role = file_role(name);
    const std::optional<ShardNumber> shard = shard_number(name);
    // An index vouches for its data, and people add files of their own to a checkpoint's folder.
    if (role == FileRole::kData || (shard && shard->count)) continue;
    if (role == FileRole::kEntry || name == kTrainerState) ++kinds[without_numbers(name)];
    // Each process saves one, and a run may be resumed on fewer.
    if (name.starts_with("rng_state")) {
      kinds.erase(without_numbers(name));
      kinds["rng_state*.pth"] = 1;
    }
  }
  return kinds;
}

// Compares each save of a series with the last finished one.
class SaveHabit {
 public:
  // Returns a kind of file that `kinds` lacks, or nothing.
  std::string observe(FileKinds kinds) {
    repeats_ = kinds == previous_ ? repeats_ + 1 : 1;
    previous_ = kinds;
    for (const auto& [kind, count] : finished_) {
      const auto found = kinds.find(kind);
      const int present = found == kinds.end() ? 0 : found->second;
      // Saves that fail for one reason fail at the same file, however often.
      const bool vital =
          present == 0 && (kind == kTrainerState || part_of(kind, "") == StatePart::kOptimizer);
      if (present < count && (vital || repeats_ < kSavesToChangeHabit)) return kind;
    }
    finished_ = std::move(kinds);
    return "";
  }

 private:
  FileKinds finished_;
  FileKinds previous_;
  int repeats_ = 0;
};

}  // namespace

void find_unfinished(std::vector<Checkpoint>& checkpoints) {
  TrainerFolders trainer_folders;
  std::map<std::string, SaveHabit> habits;  // By series.
  for (Checkpoint& checkpoint : checkpoints) {
    if (checkpoint.crash_dump || !checkpoint.mark.known()) continue;
    checkpoint.lacks = trainer_folders.lacks_state(checkpoint)
                           ? std::string(kTrainerState)
                           : habits[series_of(checkpoint)].observe(kinds_of_files(checkpoint));
  }
}

}  // namespace nanwatch
