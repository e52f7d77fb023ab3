#include "serve/service.h"

#include <unistd.h>

#include <array>
#include <climits>
#include <filesystem>
#include <mutex>
#include <nlohmann/json.hpp>
#include <set>

#include "util/error.h"
#include "util/files.h"
#include "util/json.h"
#include "util/log.h"

namespace nanwatch {
namespace {

using Clock = std::chrono::steady_clock;

// A little more than the scrape interval of deploy/prometheus/.
constexpr std::chrono::seconds kLongestWaitForScrape(20);

std::unique_ptr<http::Server> listen(const ServiceSettings& settings) {
  try {
    return std::make_unique<http::Server>(settings.address);
  } catch (const Error& problem) {
    if (!settings.any_port_will_do) throw;
    auto server = std::make_unique<http::Server>(http::Address{settings.address.host, 0});
    log::info("{}; using a free port instead", problem.what());
    return server;
  }
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::filesystem::path write_target(const ServiceSettings& settings, http::Address address) {
  if (address.is_loopback()) {
    log::info("only a Prometheus on this machine can reach {}; see --listen", address.text());
  }
  if (address.is_wildcard()) address.host = host_name();
  Json group = {{"targets", Json::array({address.text()})}, {"labels", Json::object()}};
  if (!settings.slurm_job.empty()) group["labels"]["slurm_job"] = settings.slurm_job;
  // Daemons on many nodes share the folder.
  std::filesystem::path path = std::filesystem::absolute(settings.target_folder) /
                               fmt::format("nanwatch-{}-{}.json", host_name(), address.port);
  std::filesystem::create_directories(settings.target_folder);
  replace_file(path, json_text(Json::array({group})) + '\n');
  return path;
}

// Empty unless the run is in a state that an alert rule looks for.
std::string trouble_of(const RunStatus& run) {
  const Verdict& verdict = *run.verdict;
  const auto& failure = verdict.latest().failure;
  const bool failed = failure && failure->confirmed && !is_cancellation(failure->kind);
  if (!verdict.troubled() && !failed) return "";
  return fmt::format("{} {} {} {} {}", verdict.latest().number, name_of(verdict.latest().status),
                     verdict.latest().confirmed, failed, run.name);
}

class Service final : public Reaction {
 public:
  Service(const ServiceSettings& settings, Routes routes) : server_(listen(settings)) {
    const http::Address address = server_->address();
    if (!settings.target_folder.empty()) {
      try {
        target_ = write_target(settings, address);
        routes.on_scrape = [this](const DaemonStatus& status) { note_scrape(status); };
      } catch (const std::exception& problem) {
        log::warning("Prometheus will not find this daemon: {}", problem.what());
      }
    }
    routes.access.loopback = address.is_loopback();
    if (!address.is_loopback() && routes.access.token.empty()) {
      log::warning("anyone who can reach this machine can read log excerpts; see --token-file");
    }
    server_->start(std::move(routes));
    log::info("listening on http://{}", address.text());
  }

  ~Service() override {
    std::error_code ignored;
    if (!target_.empty()) std::filesystem::remove(target_, ignored);
  }

  void update(const RunStatus& run) override {
    if (!target_.empty()) troubles_[run.name] = trouble_of(run);
  }

  // A trainer that aborts on NaN ends the job, and the daemon, between two scrapes. So a daemon
  // that is being scraped stays until the trouble has been seen.
  [[nodiscard]] bool busy() const override {
    const std::scoped_lock lock(mutex_);
    if (!last_scrape_ || Clock::now() - *last_scrape_ > kLongestWaitForScrape) return false;
    return std::ranges::any_of(troubles_, [&](const auto& entry) {
      return !entry.second.empty() && !scraped_.contains(entry.second);
    });
  }

 private:
  void note_scrape(const DaemonStatus& status) {
    const std::scoped_lock lock(mutex_);
    last_scrape_ = Clock::now();
    scraped_.clear();
    for (const RunStatus& run : status.runs) scraped_.insert(trouble_of(run));
  }

  std::filesystem::path target_;
  std::map<std::string, std::string> troubles_;
  mutable std::mutex mutex_;
  std::optional<Clock::time_point> last_scrape_;
  std::set<std::string> scraped_;
  std::unique_ptr<http::Server> server_;  // Last, so that it stops before the rest goes.
};

}  // namespace

std::unique_ptr<Reaction> start_service(const ServiceSettings& settings, Routes routes) {
  return std::make_unique<Service>(settings, std::move(routes));
}

}  // namespace nanwatch
