#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/verdict.h"
#include "resume/scan_session.h"

namespace nanwatch {

// Where a run's entry (resume/stored_advice.h) is kept between commands.
struct AdviceStorage {
  std::function<std::string()> load;
  std::function<void(const std::string& entry)> save;
};

// What a scan finds under the paths, which is also stored. Without paths, what was stored. Empty
// unless the run has diverged.
[[nodiscard]] ResumeAdvice advice_after_divergence(const Verdict& verdict,
                                                   const std::vector<std::string>& paths,
                                                   ScanSession& session,
                                                   const std::optional<AdviceStorage>& storage);

}  // namespace nanwatch
