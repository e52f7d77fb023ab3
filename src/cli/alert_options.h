#pragma once

#include <string>
#include <vector>

#include "alert/destination.h"
#include "cli/command.h"

namespace nanwatch {

struct AlertOptions {
  std::vector<std::string> webhooks;
  std::vector<std::string> slack;
  std::vector<std::string> alertmanagers;
  std::string hook;
  std::vector<std::string> hook_arguments;
};

[[nodiscard]] std::vector<Option> alert_options(AlertOptions& options);

// Those of the options, and of the environment for each kind that the options leave out. Throws.
[[nodiscard]] std::vector<Destination> destinations_of(const AlertOptions& options);

// send_test_alert to those destinations. Throws when there are none.
[[nodiscard]] bool send_test(const AlertOptions& options);

}  // namespace nanwatch
