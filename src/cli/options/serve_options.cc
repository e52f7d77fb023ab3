#include "cli/options/serve_options.h"

#include "cli/flag_values.h"
#include "daemon/daemon.h"
#include "serve/service.h"

namespace nanwatch {
namespace {

constexpr std::string_view kDefaultAddress = "127.0.0.1:9626";

// Empty for "off".
std::optional<http::Address> address_of(const ServeOptions& options) {
  if (options.listen != "off") {
    return http::Address::parse(options.listen.empty() ? kDefaultAddress : options.listen);
  }
  if (options.target_folder.empty()) return std::nullopt;
  throw Error("--prometheus-sd has no server to announce\n  fix: leave out --listen off");
}

Routes routes_of(const ServeOptions& options) {
  Routes routes;
  routes.access.quotes_to_all = options.quotes_to_all;
  if (!options.token_file.empty()) routes.access.token = read_token(options.token_file);
  if (options.metrics_ranks) {
    routes.ranks_in_metrics = static_cast<std::size_t>(
        within(static_cast<double>(*options.metrics_ranks), 0, 100000, "--metrics-ranks"));
  }
  return routes;
}

}  // namespace

std::vector<Option> serve_options(ServeOptions& options) {
  return {{"--listen", &options.listen, "HOST:PORT",
           fmt::format("Serve the page, API and metrics here (default: {}), or 'off'",
                       kDefaultAddress)},
          {"--token-file", &options.token_file, "FILE", "Require the bearer token in this file"},
          {"--quote-to-all", &options.quotes_to_all, "",
           "Show log lines, tracebacks and samples to this machine's other users too"},
          {"--prometheus-sd", &options.target_folder, "DIR",
           "Keep a Prometheus file_sd target in this folder while running"},
          {"--metrics-ranks", &options.metrics_ranks, "N",
           fmt::format("Most ranks of a run with series of their own (default: {})",
                       kDefaultRanksInMetrics)}};
}

void check_serve_options(const ServeOptions& options) {
  if (address_of(options)) std::ignore = routes_of(options);
}

void add_service(Daemon& daemon, const ServeOptions& options, const ServiceContext& context) {
  const std::optional<http::Address> address = address_of(options);
  if (!address) return;
  Routes routes = routes_of(options);
  routes.status = [&daemon] { return daemon.status(); };
  routes.database = context.database;
  routes.checkpoints = std::make_shared<LiveListing>(daemon.key_values());
  daemon.add_reaction(
      start_service({.address = *address,
                     .any_port_will_do = context.any_port_will_do || options.listen.empty(),
                     .target_folder = options.target_folder,
                     .slurm_job = context.slurm_job},
                    std::move(routes)));
}

}  // namespace nanwatch
