#include "daemon/run_family.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "ingest/sweep/each_run.h"
#include "util/error.h"
#include "util/log.h"

namespace nanwatch {
namespace {

constexpr int kPausePerCost = 20;

RunSpec run_in_folder(const std::string& folder, const RunSpec& model) {
  const std::filesystem::path root = std::filesystem::path(folder).lexically_normal().parent_path();
  RunSpec spec{
      .name = root.filename(), .name_is_guess = true, .parsers_and_rules = model.parsers_and_rules};
  for (const std::string& path : model.paths) spec.paths.push_back(root / path);
  if (spec.paths.empty()) spec.paths.push_back(root);
  return spec;
}

}  // namespace

RunFamily::Search RunFamily::in_folders(std::string glob, RunSpec model,
                                        std::shared_ptr<FileSystem> files) {
  return [glob = std::move(glob), model = std::move(model), files = std::move(files)] {
    Found found;
    for (const std::string& match : files->glob(glob + '/')) {
      if (match.ends_with('/')) found.runs.push_back(run_in_folder(match, model));
    }
    if (found.runs.empty()) found.missing.push_back(glob);
    return found;
  };
}

RunFamily::Search RunFamily::each_under(RunSpec model, std::shared_ptr<FileSystem> files) {
  auto finder = std::make_shared<RunFinder>(model.paths, model.parsers_and_rules, std::move(files));
  return [finder = std::move(finder), model = std::move(model)] {
    const FoundRuns all = finder->search(Sweep::kGrowing);
    Found found{.missing = all.discovery.missing,
                .problems = all.discovery.problems,
                .network_calls = all.discovery.network_calls};
    if (all.discovery.over_limit)
      found.problems.push_back(fmt::format("only the first {} logs are searched", kMaxLogFiles));
    for (const FoundRun& run : all.runs) {
      if (run.is_known) found.runs.push_back(spec_of(run, model));
    }
    return found;
  };
}

RunFamily::RunFamily(std::string label, Search search, Owner owner)
    : label_(std::move(label)), search_(std::move(search)), owner_(std::move(owner)) {}

void RunFamily::search(ReadPool& pool) {
  if (Clock::now() < next_search_) return;
  next_search_ = Clock::time_point::max();
  pool.submit(label_, [this, search = search_](std::span<char>) {
    const auto started = Clock::now();
    Found found = search();
    return ReadPool::Result{[this, found = std::move(found), cost = Clock::now() - started] {
      for (const RunSpec& spec : found.runs) take(spec);
      for (const std::string& problem : found.problems) {
        if (std::ranges::count(problems_, problem) == 0) log::warning("{}", problem);
      }
      for (const std::string& path : found.missing) {
        if (!searched_) log::info("waiting for {}, which does not exist", path);
      }
      problems_ = found.problems;
      missing_ = found.missing;
      // The first search also opens every log, which later ones do not.
      const Clock::duration pause = std::exchange(searched_, true) ? kPausePerCost * cost : cost;
      next_search_ = std::max(Clock::now() + pause, owner_.budget.pay_for(found.network_calls));
    }};
  });
}

void RunFamily::take(RunSpec spec) {
  std::optional<std::string> run;
  std::erase_if(spec.paths, [&](const std::string& path) {
    const auto known = run_by_path_.find(path);
    if (known != run_by_path_.end() && !run) run = known->second;
    return known != run_by_path_.end();
  });
  if (!run) {
    spec.appeared = searched_;
    try {
      run = owner_.add_run(spec);
    } catch (const Error& problem) {
      log::error("{} is not watched: {}", spec.name, problem.what());
    }
  } else if (!spec.paths.empty() || found_in_[*run] != spec.found_in) {
    owner_.extend_run(*run, spec);
  }
  found_in_[run.value_or("")] = spec.found_in;
  for (const std::string& path : spec.paths) run_by_path_[path] = run.value_or("");
}

}  // namespace nanwatch
