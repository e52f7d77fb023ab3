#pragma once

#include <functional>
#include <memory>
#include <string>

#include "model/run_status.h"
#include "resume/listing/live_listing.h"
#include "serve/access.h"
#include "serve/http.h"
#include "serve/metrics.h"

namespace nanwatch {

// What the daemon answers to each request; docs/api.md lists the routes.
struct Routes {
  std::function<std::shared_ptr<const DaemonStatus>()> status;
  std::string database;  // Empty when nothing is stored.
  Access access;
  std::size_t ranks_in_metrics = kDefaultRanksInMetrics;
  std::function<void(const DaemonStatus&)> on_scrape;  // Optional.
  std::shared_ptr<LiveListing> checkpoints;            // Likewise.

  [[nodiscard]] http::Reply operator()(const http::Request& request) const;
};

}  // namespace nanwatch
