#include "ingest/sweep/run_finder.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "util/parallel.h"

namespace nanwatch {
namespace {

constexpr std::size_t kStartBufferBytes = std::size_t{64} * 1024;
// A job that is started afresh once leaves two of Lightning's folders.
constexpr int kLaunchFoldersInASweep = 3;

std::string_view up_to_last_slash(std::string_view path) {
  return path.substr(0, path.rfind('/') + 1);
}

// The deepest folder that holds them all, spelled as discover() spells it.
std::string base_of(const std::vector<std::string>& paths, FileSystem& files) {
  std::optional<std::string> base;
  for (const std::string& given : paths) {
    const auto info = files.stat(given);
    const std::size_t wildcard = info ? given.npos : given.find_first_of("*?[{");
    const bool is_folder = info ? info->kind == FileKind::kFolder : wildcard == given.npos;
    std::string folder(is_folder ? given + '/' : up_to_last_slash(given.substr(0, wildcard)));
    if (folder.find("..") == folder.npos) folder = std::filesystem::path(folder).lexically_normal();
    if (folder.ends_with("//")) folder.pop_back();
    if (folder == ".") folder.clear();
    const auto differs = std::ranges::mismatch(folder, base.value_or(folder) + '\0').in1;
    base = up_to_last_slash({folder.begin(), differs});
  }
  return base.value_or("");
}

// Which run has files under each folder, and under each start of a path that could be a title.
class Owners {
 public:
  Owners(const std::vector<RunGroup>& groups, std::size_t base) : base_(base) {
    for (const RunGroup& group : groups) {
      for (const SweepFile* file : group) {
        const std::string_view path = file->path;
        for (std::size_t end = base;; end = path.find('/', end) + 1) {
          claim(path.substr(0, end), group);
          if (path.find('/', end) == path.npos) break;
        }
      }
    }
  }

  // The widest folder around the file that is its run's alone, or else the file.
  [[nodiscard]] std::string widest_own(std::string_view path, bool base_may_be) const {
    for (std::size_t end = base_;; end = path.find('/', end) + 1) {
      if ((end > base_ || base_may_be) && is_one_runs(path.substr(0, end)))
        return end == 0 ? "." : std::string(path, 0, end);
      if (path.find('/', end) == path.npos) return std::string(path);
    }
  }

  [[nodiscard]] bool is_one_runs(std::string_view folder) const {
    const auto found = owners_.find(folder);
    return found != owners_.end() && found->second != nullptr;
  }

 private:
  void claim(std::string_view folder, const RunGroup& group) {
    const auto [at, added] = owners_.try_emplace(folder, &group);
    if (at->second != &group) at->second = nullptr;
  }

  std::size_t base_;
  std::map<std::string_view, const RunGroup*> owners_;
};

// The shortest title that no other run lies under. Empty when its path has none.
std::string title_of(const SweepFile& file, std::size_t base, const Owners& owners) {
  const std::string_view path = file.path;
  std::string title;
  for (const std::size_t length : file.words.titles) {
    title = path.substr(base, length);
    if (owners.is_one_runs(path.substr(0, base + length + 1))) break;
  }
  return title;
}

void count_fresh_starts(const std::vector<RunGroup>& groups, FoundRuns& found) {
  std::vector<const SweepFile*> leads;
  for (const RunGroup& group : groups) {
    if (group.front()->start.has_records()) leads.push_back(group.front());
  }
  if (leads.empty()) return;
  const LogStart& earliest =
      std::ranges::min(leads, {}, [](auto* lead) { return sort_key(lead->start.first); })->start;
  std::erase_if(leads, [&](auto* lead) { return lead->start.goes_on_from(earliest); });
  found.fresh_starts = static_cast<int>(leads.size());

  // Logs that lie side by side under other names are as likely to be attempts or ranks.
  std::set<std::string_view> names;
  for (const SweepFile* lead : leads) {
    const PathWords& words = lead->words;
    const std::string_view name = words.name;
    if (words.is_setting) names.insert(name);
    if (!words.is_setting && words.in_named_folder())
      names.insert(name.substr(0, name.size() - words.stem.size()));
  }
  const auto is_metrics = [](auto* lead) { return lead->start.kind == LogStart::Kind::kMetrics; };
  found.plainly_several = names.size() > 1 || (found.fresh_starts >= kLaunchFoldersInASweep &&
                                               std::ranges::all_of(leads, is_metrics));
}

}  // namespace

RunFinder::RunFinder(std::vector<std::string> paths,
                     const std::shared_ptr<const ParsersAndRules>& parsers_and_rules,
                     std::shared_ptr<FileSystem> files)
    : paths_(std::move(paths)), files_(std::move(files)), decoders_(parsers_and_rules) {}

FoundRuns RunFinder::search(Sweep sweep) { return sort_into_runs(list_logs(), sweep); }

FoundRuns RunFinder::search_for_several() {
  Discovery found = list_logs();
  const auto differs = [&](const auto& entry) {
    const PathWords& first = known_.begin()->second.words;
    return entry.second.words.name != first.name || entry.second.words.launch != first.launch;
  };
  return std::ranges::any_of(known_, differs) ? sort_into_runs(std::move(found), Sweep::kComplete)
                                              : FoundRuns();
}

Discovery RunFinder::list_logs() {
  Discovery found = discover(*files_, paths_, [&](std::string_view name) {
    return decoders_.parsers_and_rules().looks_for(name);
  });
  // A pipe can be read only once.
  for (const FoundLog& log : found.logs) {
    if (log.pipe) found.problems.push_back(log.path + " is a pipe, so no run is looked for in it");
  }
  std::erase_if(found.logs, [](const FoundLog& log) { return log.pipe; });

  std::string base = base_of(paths_, *files_);
  const auto is_outside = [&](const FoundLog& log) { return !log.path.starts_with(base); };
  if (std::ranges::any_of(found.logs, is_outside)) base.clear();
  std::map<std::string, Known> earlier = std::exchange(known_, {});
  if (std::exchange(base_, base) != base) earlier.clear();
  for (const FoundLog& log : found.logs) {
    if (known_.insert(earlier.extract(log.path)).inserted) continue;
    known_.emplace(log.path, Known{words_of(std::string_view(log.path).substr(base_.size())),
                                   LogStartReader(log, *files_)});
  }
  found.logs.clear();
  return found;
}

FoundRuns RunFinder::sort_into_runs(Discovery found, Sweep sweep) {
  std::vector<LogStartReader*> readers;
  readers.reserve(known_.size());
  for (auto& [path, known] : known_) readers.push_back(&known.reader);
  in_parallel(readers.size(), [&](const NextIndex& next) {
    std::vector<char> buffer(kStartBufferBytes);
    while (const auto index = next()) readers[*index]->read_on(decoders_, buffer);
  });

  std::vector<SweepFile> files;
  for (const auto& [path, known] : known_) {
    if (known.reader.start().kind != LogStart::Kind::kNoLog)
      files.push_back({path, known.words, known.reader.start()});
  }
  std::ranges::sort(files, written_before, &SweepFile::path);
  const std::vector<RunGroup> groups = group_into_runs(files, sweep);
  const Owners owners(groups, base_.size());

  // Beside a log that was named, there may be other runs' checkpoints.
  const auto given = files_->stat(paths_.front());
  const bool whole_base = paths_.size() == 1 && given && given->kind == FileKind::kFolder;

  FoundRuns result{.discovery = std::move(found)};
  std::set<std::string> names;
  for (const RunGroup& group : groups) {
    const SweepFile& lead = *group.front();
    FoundRun& run = result.runs.emplace_back();
    run.name = title_of(lead, base_.size(), owners);
    if (run.name.empty()) run.name = guess_run_name({base_.empty() ? "./" : base_});
    if (!names.insert(run.name).second) run.name = lead.path;
    std::set<std::string> paths;
    for (const SweepFile* file : group) {
      run.logs.push_back(file->path);
      paths.insert(owners.widest_own(file->path, whole_base));
      run.is_known = run.is_known || file->start.has_records() || file->start.troubled;
    }
    run.paths.assign(paths.begin(), paths.end());
  }
  count_fresh_starts(groups, result);
  return result;
}

}  // namespace nanwatch
