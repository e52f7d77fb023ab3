#include "store/stored_runs.h"

#include <algorithm>
#include <filesystem>
#include <ranges>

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
      "SELECT path, snapshot FROM logs JOIN runs ON runs.id = run_id "
      "WHERE name = ? AND number BETWEEN ? AND ? ORDER BY number");
  for (query.with(run, number.value_or(0), number.value_or(UINT32_MAX)); query.next();) {
    try {
      logs.push_back(decode_snapshot(query.bytes(1)));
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

StoredRun choose_run(const std::vector<StoredRun>& stored, const std::string& name,
                     const std::vector<std::string>& paths, bool name_is_guess) {
  StoredRun run{name};
  for (const std::string& path : paths) {
    std::filesystem::path absolute = std::filesystem::absolute(path).lexically_normal();
    run.paths.push_back(absolute.has_filename() ? absolute : absolute.parent_path());
  }
  for (int suffix = 2; name_is_guess; ++suffix) {
    const auto same = std::ranges::find(stored, run.name, &StoredRun::name);
    if (same == stored.end() ||
        std::ranges::find_first_of(same->paths, run.paths) != same->paths.end())
      break;
    run.name = fmt::format("{}-{}", name, suffix);
  }
  return run;
}

}  // namespace nanwatch
