#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"

namespace nanwatch {

class Daemon;

struct ServeOptions {
  std::string listen;  // Empty for the default, which gives way when it is busy.
  std::string token_file;
  bool quotes_to_all = false;
  std::string target_folder;
  std::optional<std::int64_t> metrics_ranks;
};

[[nodiscard]] std::vector<Option> serve_options(ServeOptions& options);

// Throws for what add_service would refuse, short of listening.
void check_serve_options(const ServeOptions& options);

struct ServiceContext {
  std::string database;  // Empty when nothing is stored.
  std::string slurm_job;
  bool any_port_will_do = false;  // Even instead of one that the user named.
};

// Starts the HTTP server, unless the options turn it off. Throws when it cannot.
void add_service(Daemon& daemon, const ServeOptions& options, const ServiceContext& context);

}  // namespace nanwatch
