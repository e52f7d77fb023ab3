#pragma once

#include <string>
#include <string_view>

#include "alert/destination.h"
#include "model/run_status.h"
#include "util/enum_names.h"

namespace nanwatch {

// What is new about an incident. docs/alerts.md lists them under these names.
enum class Update {
  kOpened,
  kReopened,
  kSpread,
  kSuspect,
  kScanned,
  kAction,
  kRecovered,
  kSuperseded,
  kTest
};
BOOST_DESCRIBE_ENUM(Update, kOpened, kReopened, kSpread, kSuspect, kScanned, kAction, kRecovered,
                    kSuperseded, kTest)

// One thing to tell, before it takes a destination's form.
struct Notice {
  Update update = Update::kOpened;
  std::shared_ptr<const Verdict> verdict;
  Incident incident;
  std::string note;       // What is being done to the job, for kAction.
  std::string slurm_job;  // Empty unless the run is bound to one.
  WallTime time;
};

// "exp: diverged at epoch 2, batch 73: loss=nan; rank 2 first, then 3 others"
[[nodiscard]] std::string notice_text(const Notice& notice);

// The JSON or the email to send. Text from a log stays text in it.
[[nodiscard]] std::string notice_body(const Notice& notice, Destination::Kind kind);

// A notice about no real run, for `check --send-test`.
[[nodiscard]] Notice test_notice(WallTime now);

}  // namespace nanwatch
