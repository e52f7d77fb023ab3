#pragma once

#include <map>
#include <optional>
#include <set>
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

// Gives each run its name in a database, at a cost that does not grow with the number of runs.
class RunNames {
 public:
  explicit RunNames(const std::vector<StoredRun>& stored);

  // A run under `name` for these paths. With `name_is_guess`, a stored run of that name but other
  // paths is a different run, as is one that was chosen earlier, and the name gets a suffix.
  [[nodiscard]] StoredRun choose(const std::string& name, const std::vector<std::string>& paths,
                                 bool name_is_guess);

 private:
  [[nodiscard]] std::string resolve_guess(const StoredRun& run);

  std::multimap<std::string, std::string> stored_at_;  // Names, by path.
  std::set<std::string> stored_;
  std::set<std::string> chosen_;
  std::map<std::string, int> last_suffix_;
};

// The same, for a command that has one run.
[[nodiscard]] StoredRun choose_run(const std::vector<StoredRun>& stored, const std::string& name,
                                   const std::vector<std::string>& paths, bool name_is_guess);

}  // namespace nanwatch
