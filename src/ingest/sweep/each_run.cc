#include "ingest/sweep/each_run.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <mutex>

#include "util/error.h"
#include "util/log.h"
#include "util/parallel.h"
#include "util/text.h"

namespace nanwatch {
namespace {

constexpr std::size_t kMostNamesShown = 3;

std::string some_of(std::vector<std::string> names) {
  if (names.size() > kMostNamesShown) {
    names.resize(kMostNamesShown);
    names.emplace_back("...");
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

}  // namespace

RunSpec spec_of(const FoundRun& run, const RunSpec& model) {
  return {.name = run.name,
          .paths = run.logs,
          .name_is_guess = true,
          .parsers_and_rules = model.parsers_and_rules,
          .found_in = run.paths};
}

std::vector<SweepRun> read_each_run(const RunSpec& model, const std::string& database,
                                    const Progress& progress) {
  const auto files = std::make_shared<FileSystem>();
  const FoundRuns found =
      RunFinder(model.paths, model.parsers_and_rules, files).search(Sweep::kComplete);
  require_complete(found.discovery, !found.runs.empty());

  std::vector<Verdict> verdicts(found.runs.size());
  std::mutex mutex;
  std::uint64_t done = 0;
  const auto read = [&](std::size_t index) {
    const FoundRun& run = found.runs[index];
    if (!database.empty() && !run.is_known &&
        !read_to_end(spec_of(run, model), "", *files).recognised())
      return;
    verdicts[index] = read_to_end(spec_of(run, model), database, *files);
    const std::scoped_lock lock(mutex);
    if (progress) progress(++done, found.runs.size());
  };
  if (database.empty()) {
    in_parallel(verdicts.size(), [&](const NextIndex& next) {
      while (const auto index = next()) read(*index);
    });
  } else {  // It takes one writer at a time.
    for (std::size_t index = 0; index < verdicts.size(); ++index) read(index);
  }

  std::vector<SweepRun> runs;
  std::vector<std::string> strays;
  for (std::size_t index = 0; index < verdicts.size(); ++index) {
    if (verdicts[index].recognised()) {
      runs.push_back({std::move(verdicts[index]), found.runs[index].paths});
    } else {
      std::ranges::copy(found.runs[index].logs, std::back_inserter(strays));
    }
  }
  const std::string unread = fmt::format("no training line was recognised in {}: {}",
                                         counted(std::ssize(strays), "file"), some_of(strays));
  if (runs.empty()) {
    throw Error(
        "there is no run under {}; {}\n  fix: `nanwatch check --explain LOG` shows what "
        "each line of a log matches",
        printable(some_of(model.paths)), strays.empty() ? "no file is a log" : printable(unread));
  }
  if (!strays.empty()) log::info("{}", unread);
  return runs;
}

void doubt_one_run(const RunSpec& spec, std::string_view remedy) {
  if (!spec.name_is_guess) return;
  const FoundRuns found =
      RunFinder(spec.paths, spec.parsers_and_rules, std::make_shared<FileSystem>())
          .search_for_several();
  if (found.fresh_starts < 2) return;
  std::vector<std::string> names;
  for (const FoundRun& run : found.runs) {
    if (run.is_known) names.push_back(run.name);
  }
  if (!found.plainly_several || spec.paths.size() > 1) {
    return log::info("these logs are read as one run; if {} are separate runs, use `nanwatch {}`",
                     some_of(names), remedy);
  }
  throw Error(
      "{} holds {}: {}\n  fix: `nanwatch {} {}` answers for each; if they are one run, add "
      "--run NAME",
      printable(spec.paths.front()), counted(std::ssize(names), "run"), printable(some_of(names)),
      remedy, printable(spec.paths.front()));
}

}  // namespace nanwatch
