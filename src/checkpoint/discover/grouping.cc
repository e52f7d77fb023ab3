#include "checkpoint/discover/grouping.h"

#include <algorithm>
#include <map>
#include <set>

#include "checkpoint/discover/naming.h"
#include "checkpoint/formats/layout.h"
#include "util/error.h"
#include "util/log.h"

namespace nanwatch {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxDepth = 8;

struct FolderListing {
  std::vector<fs::path> files;
  std::vector<fs::path> folders;
};

FolderListing list(const fs::path& folder) {
  FolderListing listing;
  std::error_code error;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, error), end;
       !error && entry != end; entry.increment(error)) {
    std::error_code ignored;  // A trainer may delete a file at any moment.
    if (!entry->is_directory(ignored)) {
      listing.files.push_back(folder / entry->path().filename());
    } else if (!entry->is_symlink(ignored)) {
      listing.folders.push_back(folder / entry->path().filename());
    }
  }
  if (error)
    log::warning("cannot look for checkpoints in {}: {}", folder.string(), error.message());
  std::ranges::sort(listing.files);
  std::ranges::sort(listing.folders);
  return listing;
}

std::string name_of(const fs::path& path) { return path.filename().string(); }

std::string missing_shard(const std::vector<std::string>& entries) {
  std::set<int> present;
  std::optional<int> count;
  for (const std::string& entry : entries) {
    if (const std::optional<ShardNumber> shard = shard_number(name_of(entry))) {
      present.insert(shard->index);
      count = shard->count;
    }
  }
  const int found = static_cast<int>(present.size());
  if (count && found < *count) return fmt::format("only {} of its {} shards exist", found, *count);
  // A lone rank's file may be whole: one rank often saves for all.
  if (!count && found > 1 && *present.rbegin() >= found) {
    return fmt::format("only {} of the files of ranks 0 to {} exist", found, *present.rbegin());
  }
  return "";
}

// Each shard that an index lists, with the index's group. A bad index is reported by the scan.
std::map<fs::path, std::string> indexed_shards(const std::vector<fs::path>& files) {
  std::map<fs::path, std::string> shards;
  for (const fs::path& file : files) {
    if (!name_of(file).ends_with(".index.json") || file_role(name_of(file)) == FileRole::kNone) {
      continue;
    }
    try {
      FileSource index(file);
      for (const std::string& shard : read_shard_index(index)) {
        shards[file.parent_path() / shard] = group_key(name_of(file));
      }
    } catch (const Error&) {
      continue;
    }
  }
  return shards;
}

// Some trainers split a checkpoint into models/N_NAME.pth and training_state/N.state.
std::optional<fs::path> twin_folder(const fs::path& folder) {
  const std::string name = folder_name(folder);
  if (name != "models" && name != "training_state") return std::nullopt;
  const fs::path twin =
      (folder / ".." / (name == "models" ? "training_state" : "models")).lexically_normal();
  std::error_code ignored;
  return fs::is_directory(twin, ignored) ? std::optional(twin) : std::nullopt;
}

void complete(Checkpoint& group, const std::string& key) {
  std::ranges::sort(group.files);
  const fs::path first = group.files[0];
  const auto has = [&](std::string_view text) {
    return std::ranges::any_of(group.files, [&](const std::string& file) {
      return name_of(file).find(text) != std::string::npos;
    });
  };
  if (key.empty()) {
    group.path = first.has_parent_path() ? first.parent_path() : ".";
    if (group.entries.empty()) group.defect = "no .metadata: the save failed or is not finished";
  } else if (has(".data-") || first.extension() == ".index") {
    group.path = first.parent_path() / key;
    if (group.entries.empty()) group.defect = "no .index: the save failed or is not finished";
  } else {
    // The state file is what such trainers resume from. Otherwise the weights lead.
    std::ranges::sort(group.entries, {}, [](const std::string& entry) {
      return std::tuple(!entry.ends_with(".state"), part_of(name_of(entry), ""), entry);
    });
    group.path = group.entries.empty() ? group.files[0] : group.entries[0];
    group.defect = missing_shard(group.entries);
  }
  group.crash_dump = is_crash_dump(key);
  group.mark = guessed_mark(key);
}

// An optimizer's file goes with the only weights of its step, whatever the two are called.
void attach_optimizers(std::map<std::string, Checkpoint>& groups) {
  const auto is_optimizer = [](const Checkpoint& group) {
    return part_of(name_of(group.path), "") == StatePart::kOptimizer;
  };
  std::multimap<ProgressMark, Checkpoint*> weights;
  for (auto& [key, group] : groups) {
    if (group.mark.known() && !group.crash_dump && !is_optimizer(group))
      weights.emplace(group.mark, &group);
  }
  std::erase_if(groups, [&](const auto& entry) {
    const Checkpoint& group = entry.second;
    if (!is_optimizer(group) || weights.count(group.mark) != 1) return false;
    Checkpoint& whole = *weights.find(group.mark)->second;
    whole.entries.insert(whole.entries.end(), group.entries.begin(), group.entries.end());
    whole.files.insert(whole.files.end(), group.files.begin(), group.files.end());
    std::ranges::sort(whole.files);
    if (whole.defect.empty()) whole.defect = group.defect;
    return true;
  });
}

// By group_key().
std::map<std::string, Checkpoint> group_files(const fs::path& folder, std::vector<fs::path> files) {
  const std::optional<fs::path> twin = twin_folder(folder);
  if (twin) std::ranges::copy(list(*twin).files, std::back_inserter(files));
  const std::map<fs::path, std::string> indexed = indexed_shards(files);

  std::map<std::string, Checkpoint> groups;
  std::set<std::string> real;  // Groups with more than companions.
  for (const fs::path& file : files) {
    const std::string name = name_of(file);
    if (const auto shard = indexed.find(file); shard != indexed.end()) {
      groups[shard->second].files.push_back(file);
      continue;
    }
    const FileRole role = file_role(name);
    if (role == FileRole::kNone || (name.starts_with('.') && name != ".metadata")) continue;
    std::string key = group_key(name);
    if (const auto step = spelled_mark(name).step; twin && step)
      key = fmt::format("{}.state", *step);
    // Data files sort before their index, which belongs even when it is too damaged to recognise.
    if (role == FileRole::kIfSigned && !real.contains(key) && !has_checkpoint_signature(file)) {
      continue;
    }
    if (role != FileRole::kCompanion) real.insert(key);
    groups[key].files.push_back(file);
    if (role == FileRole::kEntry || role == FileRole::kIfSigned)
      groups[key].entries.push_back(file);
  }
  std::erase_if(groups, [&](const auto& group) { return !real.contains(group.first); });
  for (auto& [key, group] : groups) complete(group, key);
  attach_optimizers(groups);
  return groups;
}

Checkpoint merged(const fs::path& folder, const std::vector<Checkpoint>& parts,
                  const std::vector<fs::path>& more_files) {
  Checkpoint whole{.path = folder, .crash_dump = is_crash_dump(folder_name(folder))};
  std::set<std::string> files(more_files.begin(), more_files.end());
  for (const Checkpoint& part : parts) {
    whole.entries.insert(whole.entries.end(), part.entries.begin(), part.entries.end());
    files.insert(part.files.begin(), part.files.end());
    if (whole.defect.empty()) whole.defect = part.defect;
  }
  whole.files.assign(files.begin(), files.end());
  return whole;
}

// A saved model's folder is one checkpoint whatever its name, though others may lie beside it.
void add_groups(const fs::path& folder, const std::vector<fs::path>& files,
                std::vector<Checkpoint>& found) {
  std::vector<Checkpoint> fixed;
  for (auto& [key, group] : group_files(folder, files)) {
    (is_fixed_name(key) ? fixed : found).push_back(std::move(group));
  }
  std::vector<fs::path> settings;
  std::ranges::copy_if(files, std::back_inserter(settings), [](const fs::path& file) {
    const std::string name = name_of(file);
    return name.ends_with("config.json") || name == "trainer_state.json" ||
           name.starts_with("random_states_");
  });
  // A lone model.pt is loaded by its own name, whatever lies beside it.
  if (fixed.size() == 1 && (settings.empty() || name_of(fixed[0].path).starts_with("model.pt"))) {
    found.push_back(fixed[0]);
  } else if (!fixed.empty()) {
    found.push_back(merged(folder, fixed, settings));
  }
}

// False for a run's folder that merely has a name like a checkpoint's.
bool are_one_save(const std::vector<Checkpoint>& parts) {
  std::set<ProgressMark> marks;
  for (const Checkpoint& part : parts) {
    const ProgressMark mark = spelled_mark(name_of(part.path));
    if (mark.known()) marks.insert(mark);
  }
  return !parts.empty() && marks.size() <= 1;
}

// Adds every file that it sees to `seen`, unless that is null.
std::vector<Checkpoint> walk(const fs::path& folder, int depth, std::vector<fs::path>* seen) {
  const std::string name = folder_name(folder);
  if (name.ends_with(".orbax")) {
    return {{.path = folder, .defect = "an Orbax checkpoint, which nanwatch does not read"}};
  }
  const FolderListing listing = list(folder);
  const bool step_folder = is_step_folder(name);
  std::vector<fs::path> inside;
  if (step_folder || seen != nullptr) inside = listing.files;
  std::vector<Checkpoint> found;
  add_groups(folder, listing.files, found);
  for (const fs::path& below : listing.folders) {
    if (name_of(below).starts_with('.') || is_staging_folder(name_of(below))) continue;
    if (depth == kMaxDepth) break;
    std::ranges::move(walk(below, depth + 1, step_folder || seen != nullptr ? &inside : nullptr),
                      std::back_inserter(found));
  }
  if (seen != nullptr) seen->insert(seen->end(), inside.begin(), inside.end());
  if (step_folder && are_one_save(found)) return {merged(folder, found, inside)};
  return found;
}

}  // namespace

std::string folder_name(const fs::path& folder) {
  const fs::path whole = fs::absolute(folder / ".").lexically_normal();
  return name_of(whole.parent_path());
}

std::vector<Checkpoint> checkpoints_beside(const fs::path& folder) {
  std::vector<Checkpoint> found;
  for (auto& [key, group] : group_files(folder, list(folder).files)) {
    found.push_back(std::move(group));
  }
  return found;
}

std::vector<Checkpoint> checkpoints_under(const fs::path& folder) {
  return walk(folder, 0, nullptr);
}

}  // namespace nanwatch
