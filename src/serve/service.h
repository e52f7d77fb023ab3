#pragma once

#include <memory>
#include <string>

#include "model/reaction.h"
#include "serve/routes.h"

namespace nanwatch {

struct ServiceSettings {
  http::Address address;
  bool any_port_will_do = false;  // If the one asked for is busy.
  std::string target_folder;      // Where to leave a Prometheus file_sd target, if anywhere.
  std::string slurm_job;          // A label for that target, if there is one.
};

// Serves the routes from now until the reaction is destroyed, and logs the address. Throws when
// it cannot listen. A target that cannot be written only draws a warning.
[[nodiscard]] std::unique_ptr<Reaction> start_service(const ServiceSettings& settings,
                                                      Routes routes);

}  // namespace nanwatch
