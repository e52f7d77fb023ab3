#pragma once

#include <optional>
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
  std::vector<std::string> emails;
  std::string email_from;
  std::string smtp;
  std::vector<std::string> heartbeats;
  std::optional<double> heartbeat_seconds;
};

[[nodiscard]] std::vector<Option> alert_options(AlertOptions& options);

// Those of the options, and of the environment for each kind that the options leave out. Throws.
[[nodiscard]] std::vector<Destination> destinations_of(const AlertOptions& options);

// The same for the URLs that get a heartbeat.
[[nodiscard]] std::vector<Destination> heartbeats_of(const AlertOptions& options);
[[nodiscard]] Duration heartbeat_interval(const AlertOptions& options);

// send_test_alert to those destinations. Throws when there are none.
[[nodiscard]] bool send_test(const AlertOptions& options);

}  // namespace nanwatch
