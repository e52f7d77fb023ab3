#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "store/log_state.h"
#include "store/sqlite.h"

// Reads what a database holds about its runs, other than their series.
namespace nanwatch {

struct StoredRun {
  std::string name;
  std::vector<std::string> paths;  // Absolute.
};

[[nodiscard]] std::vector<StoredRun> stored_runs(sqlite::Connection& database);

// By number. All of the run's, or only the one with that number.
[[nodiscard]] std::vector<LogState> stored_logs(sqlite::Connection& database,
                                                const std::string& run,
                                                std::optional<std::uint32_t> number = std::nullopt);

[[nodiscard]] std::map<std::string, std::string> stored_key_values(sqlite::Connection& database);

// A run under `name` for these paths. With `name_is_guess`, a stored run of that name but other
// paths is a different run, and the name gets a suffix.
[[nodiscard]] StoredRun choose_run(const std::vector<StoredRun>& stored, const std::string& name,
                                   const std::vector<std::string>& paths, bool name_is_guess);

}  // namespace nanwatch
