#include "alert/test_alert.h"

#include <fmt/core.h>

#include "alert/notice.h"
#include "alert/outbox.h"
#include "util/text.h"

namespace nanwatch {

bool send_test_alert(const std::vector<Destination>& destinations) {
  const Notice notice = test_notice(wall_now());
  bool all = true;
  for (const Destination& destination : destinations) {
    const Delivery delivery =
        deliver(destination, notice_body(notice, destination.kind), RetryPolicy().timeout);
    const bool delivered = delivery.outcome == Delivery::Outcome::kDelivered;
    fmt::print("{:<7}{}: {}\n", delivered ? "ok" : "FAILED", destination.label,
               delivered ? "took the test alert" : printable(delivery.problem));
    all = all && delivered;
  }
  return all;
}

}  // namespace nanwatch
