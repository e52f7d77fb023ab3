#include "store/stored_runs.h"

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "store/snapshot_parts.h"

namespace nanwatch {

std::vector<StoredRun> stored_runs(sqlite::Connection& database) {
  std::vector<StoredRun> runs;
  auto query = database.prepare("SELECT name, paths FROM runs ORDER BY updated, id");
  while (query.next()) {
    StoredRun& run = runs.emplace_back(std::string(query.bytes(0)));
    for (const auto path : std::views::split(query.bytes(1), '\n'))
      run.paths.emplace_back(path.begin(), path.end());
  }
  return runs;
}

std::vector<LogState> stored_logs(sqlite::Connection& database, const std::string& run,
                                  std::optional<std::uint32_t> number) {
  std::vector<LogState> logs;
  auto query = database.prepare(
      "SELECT path, snapshot, run_id, number FROM logs JOIN runs ON runs.id = run_id "
      "WHERE name = ? AND number BETWEEN ? AND ? ORDER BY number");
  for (query.with(run, number.value_or(0), number.value_or(UINT32_MAX)); query.next();) {
    try {
      logs.push_back(decode_snapshot(
          whole_snapshot(database, query.integer(2), query.integer(3), query.bytes(1))));
    } catch (const Error& problem) {
      throw Error("the database knows {}, but {}\n  fix: give --db a new name", query.bytes(0),
                  problem.what());
    }
  }
  return logs;
}

std::map<std::string, std::string> stored_key_values(sqlite::Connection& database) {
  std::map<std::string, std::string> entries;
  auto query = database.prepare("SELECT key, value FROM ledger");
  while (query.next()) entries.emplace(query.bytes(0), query.bytes(1));
  return entries;
}

RunNames::RunNames(const std::vector<StoredRun>& stored) {
  for (const StoredRun& run : stored) {
    stored_.insert(run.name);
    for (const std::string& path : run.paths) stored_at_.emplace(path, run.name);
  }
}

StoredRun RunNames::choose(const std::string& name, const std::vector<std::string>& paths,
                           bool name_is_guess) {
  StoredRun run{name};
  for (const std::string& path : paths) {
    std::filesystem::path absolute = std::filesystem::absolute(path).lexically_normal();
    run.paths.push_back(absolute.has_filename() ? absolute : absolute.parent_path());
  }
  if (name_is_guess) run.name = resolve_guess(run);
  chosen_.insert(run.name);
  return run;
}

std::string RunNames::resolve_guess(const StoredRun& run) {
  const std::string prefix = run.name + '-';
  std::set<std::pair<std::size_t, std::string>> continued;  // The lowest suffix comes first.
  for (const std::string& path : run.paths) {
    const auto [first, last] = stored_at_.equal_range(path);
    for (const std::string& name : std::ranges::subrange(first, last) | std::views::values) {
      const bool suffixed = name.starts_with(prefix) &&
                            name.find_first_not_of("0123456789", prefix.size()) == name.npos;
      if ((name == run.name || suffixed) && !chosen_.contains(name))
        continued.emplace(name.size(), name);
    }
  }
  if (!continued.empty()) return continued.begin()->second;
  std::string name = run.name;
  int& suffix = last_suffix_.try_emplace(run.name, 1).first->second;
  while (stored_.contains(name) || chosen_.contains(name)) name = prefix + std::to_string(++suffix);
  return name;
}

StoredRun choose_run(const std::vector<StoredRun>& stored, const std::string& name,
                     const std::vector<std::string>& paths, bool name_is_guess) {
  return RunNames(stored).choose(name, paths, name_is_guess);
}

}  // namespace nanwatch
