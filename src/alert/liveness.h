#pragma once

#include <map>
#include <optional>
#include <string>

#include "model/run_status.h"

namespace nanwatch {

// Tells trouble that is happening in one run now from trouble that was only found in its old logs.
// Show it every status from the one in which the run is caught up.
class Liveness {
 public:
  void observe(const RunStatus& run);

  // Whether the incident began while the run was logging, or has added bad lines since. That the
  // run is fresh is not enough: the first good record of a relaunch makes it so, while the other
  // ranks still look as the dead launch left them.
  [[nodiscard]] bool live(const Incident& incident) const;

 private:
  // What changes when a diverged run logs one more bad line.
  struct BadLines {
    std::int64_t nonfinite_records = 0;
    std::optional<Position> last_bad;
    bool confirmed = false;

    [[nodiscard]] static BadLines of(const Verdict& verdict);
    [[nodiscard]] bool worse_than(const BadLines& earlier) const;
  };
  struct SeenIncident {
    bool live = false;
    Incident::State state = Incident::State::kOpen;
    BadLines bad_lines;  // As the old logs left it.
  };

  std::map<std::string, SeenIncident> seen_;  // By incident.
};

}  // namespace nanwatch
