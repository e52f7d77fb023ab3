#include "serve/routes.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "render/page.h"
#include "render/page_view.h"
#include "render/sweep/run_list.h"
#include "render/verdict_json.h"
#include "serve/series_route.h"
#include "serve/unquoted.h"
#include "serve/url.h"
#include "util/error.h"

namespace nanwatch {
namespace {

using StatusSnapshot = std::shared_ptr<const DaemonStatus>;

http::Response json_response(const Json& json, int status = 200) {
  return {status, "application/json", json_text(json) + '\n'};
}

// Anything that grows with the number of runs or ranks is written off the server's thread.
http::Deferred later(std::function<http::Response()> work) {
  return {http::Deferred::Lane::kMemory, [work = std::move(work)](const auto&) { return work(); }};
}

std::vector<std::string> problems_of(const Health& health) {
  std::vector<std::string> problems;
  if (!health.storage_problem.empty()) problems.push_back("storage: " + health.storage_problem);
  for (const std::string& file : health.stuck_files) {
    problems.push_back(fmt::format("a read of {} has not returned", file));
  }
  problems.insert(problems.end(), health.limits_reached.begin(), health.limits_reached.end());
  return problems;
}

http::Response health_response(const DaemonStatus& status) {
  const Health& health = status.health;
  const std::vector<std::string> problems = problems_of(health);
  return json_response(
      {{"status", problems.empty() ? "ok" : "degraded"},
       {"problems", problems},
       {"storage_problem", health.storage_problem.empty() ? Json() : Json(health.storage_problem)},
       {"unstored_records", health.unstored_records},
       {"lost_records", health.lost_records},
       {"stuck_files", health.stuck_files},
       {"poll_delay_seconds", std::chrono::duration<double>(health.poll_delay).count()},
       {"alerts_pending", health.alerts_pending},
       {"runs", status.runs.size()},
       {"caught_up", std::ranges::all_of(status.runs, &RunStatus::caught_up)}},
      problems.empty() ? 200 : 503);
}

Json incident_json(const Incident& incident) {
  return {{"id", incident.id},
          {"kind", name_of(incident.kind)},
          {"state", name_of(incident.state)},
          {"rule", incident.rule},
          {"severity", name_of(incident.severity)},
          {"summary", incident.summary},
          {"opened", time_text(incident.opened)}};
}

Json run_json(const RunStatus& run) {
  Json json = run_entry(*run.verdict, run.last_progress);
  json["caught_up"] = run.caught_up;
  json["missing"] = run.missing;
  json["incidents"] = Json::array();
  for (const Incident& incident : run.incidents)
    json["incidents"].push_back(incident_json(incident));
  return json;
}

// What one client may see of a run.
using Shown = RunStatus (*)(RunStatus);

http::Response runs_response(const DaemonStatus& status, Shown shown) {
  std::vector<const RunStatus*> runs;
  runs.reserve(status.runs.size());
  for (const RunStatus& run : status.runs) runs.push_back(&run);
  std::ranges::sort(runs, is_worse, [](const RunStatus* run) -> auto& { return *run->verdict; });
  Json listed = Json::array();
  for (const RunStatus* run : runs) listed.push_back(run_json(shown(*run)));
  return json_response({{"schema", 1},
                        {"runs", std::move(listed)},
                        {"each", status.finds_runs},
                        {"missing", status.missing},
                        {"problems", problems_of(status.health)}});
}

http::Response no_route() {
  return http::error_response(404,
                              "no such route; there are /, /healthz, /metrics, /api/v1/runs, "
                              "/api/v1/runs/NAME and /api/v1/runs/NAME/series");
}

// Everything under /api/v1/runs/NAME.
http::Reply run_reply(const Routes& routes, const DaemonStatus& status, const http::Target& target,
                      Shown shown) {
  const std::string& name = target.path[3];
  const auto run = std::ranges::find(status.runs, name, &RunStatus::name);
  if (run == status.runs.end()) {
    return http::error_response(404, fmt::format("no run is named \"{}\": see /api/v1/runs", name));
  }
  if (target.path.size() == 4)
    return later([run = *run, shown] { return json_response(verdict_json(*shown(run).verdict)); });
  if (target.path[4] == "view") {
    return later([run = *run, shown, listing = routes.checkpoints] {
      return json_response(page_view(
          *shown(run).verdict, listing ? *listing->of(run) : checkpoint_listing(*run.verdict, {})));
    });
  }
  if (target.path[4] == "series")
    return series_reply(routes.database, name, *run->verdict, target.query);
  return no_route();
}

http::Reply reply_to(const Routes& routes, const http::Request& request) {
  const http::Target target = http::Target::parse(request.target);
  const std::vector<std::string>& path = target.path;
  // The page holds no data, and a browser cannot send a token until the page has asked for it.
  if (path.empty()) return http::Response{200, "text/html; charset=utf-8", live_page()};
  if (auto refusal = routes.access.refusal(request)) return std::move(*refusal);

  const StatusSnapshot status = routes.status();
  if (path.size() == 1 && path[0] == "healthz") return health_response(*status);
  if (path.size() == 1 && path[0] == "metrics") {
    if (routes.on_scrape) routes.on_scrape(*status);
    return later([status, ranks = routes.ranks_in_metrics] {
      return http::Response{200, "text/plain; version=0.0.4; charset=utf-8",
                            metrics_text(*status, ranks)};
    });
  }
  if (path.size() < 3 || path.size() > 5 || path[0] != "api" || path[1] != "v1" ||
      path[2] != "runs") {
    return no_route();
  }
  const Shown whole = [](RunStatus run) { return run; };
  const Shown shown = routes.access.may_see_quotes(request) ? whole : without_quotes;
  if (path.size() == 3) return later([=] { return runs_response(*status, shown); });
  return run_reply(routes, *status, target, shown);
}

}  // namespace

http::Reply Routes::operator()(const http::Request& request) const {
  try {
    return reply_to(*this, request);
  } catch (const Error& mistake) {
    return http::error_response(400, mistake.what());
  }
}

}  // namespace nanwatch
