#pragma once

#include <map>
#include <string>
#include <vector>

#include "alert/liveness.h"
#include "alert/notice.h"

namespace nanwatch {

// Decides what is worth telling about one run: each incident once, then a few updates. No I/O.
class AlertPlanner {
 public:
  // `memory` is what an earlier daemon left for this run, or empty. With `tell_missed`, trouble
  // that began since that daemon stopped is news even if the run has gone quiet.
  AlertPlanner(const std::string& memory, bool tell_missed);

  // Give it every status from the one in which the run is caught up.
  [[nodiscard]] std::vector<Notice> observe(const RunStatus& run, WallTime now);

  // Empty when the incident is not one that alerts.
  [[nodiscard]] std::vector<Notice> action(const RunStatus& run, const Incident& incident,
                                           std::string note, WallTime now);

  // Each told incident that is open, or closed in the last minutes, as it stands: Alertmanager
  // forgets alerts when it restarts.
  [[nodiscard]] std::vector<Notice> standing(const RunStatus& run, WallTime now) const;

  [[nodiscard]] std::string memory() const;

 private:
  struct AlertHistory {
    bool opened = false;
    bool scanned = false;
    int spread = 0;  // A SpreadKind.
    int spread_updates = 0;
    int severity = 0;         // As first told: it is part of an Alertmanager alert's identity.
    std::int64_t closed = 0;  // In milliseconds; 0 while open.
    std::string note;
    int reopenings = 0;
    std::string suspect;  // What and where a failure or a stall was last said to be.
    int suspect_updates = 0;
    std::string next_suspect;  // What it has been since `next_since`. These two are not saved.
    WallTime next_since;
  };

  [[nodiscard]] static std::vector<Update> advance(AlertHistory& told, const Incident& incident,
                                                   const RunStatus& run, WallTime now);
  [[nodiscard]] static bool has_new_suspect(AlertHistory& told, std::string suspect, bool ended,
                                            WallTime now);
  [[nodiscard]] static Notice notice(Update update, const RunStatus& run, Incident incident,
                                     const AlertHistory& told, WallTime now);

  Liveness liveness_;
  std::map<std::string, AlertHistory> told_;  // Every incident seen, told or not.
  bool tell_missed_;
};

}  // namespace nanwatch
