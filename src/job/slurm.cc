#include "job/slurm.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <sstream>

#include "util/error.h"
#include "util/log.h"
#include "util/process.h"
#include "util/text.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kDigits = "0123456789";

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool is_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of(kDigits) == std::string_view::npos;
}

// What follows `key`, up to `end`. Paths and the job's name end their line and may hold spaces.
std::string field(std::string_view text, std::string_view key, std::string_view end = " \n") {
  const std::size_t at = text.find(key);
  if (at == std::string_view::npos) return "";
  text.remove_prefix(at + key.size());
  return std::string(text.substr(0, text.find_first_of(end)));
}

std::string literal_glob(std::string_view text) {
  std::string glob;
  for (const char c : text) {
    glob += c == '*' || c == '?' || c == '[' ? std::string{'[', c, ']'} : std::string(1, c);
  }
  return glob;
}

// scontrol fills in some of a file name's % patterns, and which depends on its version.
std::string output_glob(std::string_view pattern, std::string_view listing) {
  const std::string job = field(listing, "JobId=");
  const std::string array = field(listing, " ArrayJobId=");
  std::string glob;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const std::size_t letter = pattern.find_first_not_of(kDigits, at + 1);
    if (pattern[at] != '%' || letter == std::string_view::npos) {
      glob += literal_glob(pattern.substr(at, 1));
      continue;
    }
    const long width = std::min(10L, std::strtol(&pattern[at + 1], nullptr, 10));
    const auto padded = [&](const std::string& number) {
      return number.empty() ? "*" : fmt::format("{:0>{}}", number, std::max(width, 1L));
    };
    switch (pattern[at = letter]) {
      case '%':
        glob += '%';
        break;
      case 'j':
      case 'J':
        glob += padded(job);
        break;
      case 'A':
        glob += padded(array.empty() ? job : array);
        break;
      case 'a':
        glob += padded(field(listing, " ArrayTaskId="));
        break;
      case 'x':
        glob += literal_glob(field(listing, " JobName=", "\n"));
        break;
      case 'u':
        glob += literal_glob(field(listing, "\n   UserId=", "("));
        break;
      default:  // The node, task, step or count of restarts, which can still change.
        glob += '*';
    }
  }
  return glob;
}

std::string node_list(std::string_view listing, std::string_view key) {
  const std::string list = field(listing, key);
  return list == "(null)" ? "" : list;
}

std::set<std::string> words_from(const std::vector<std::string>& command,
                                 const std::stop_token& stop) {
  const CommandResult result = run_command(command, "", 30s, stop);
  if (!result.failure.empty()) throw Error("{}", result.failure);
  std::istringstream words(result.output);
  return {std::istream_iterator<std::string>(words), {}};
}

std::set<std::string> nodes_in(const std::string& list, const std::stop_token& stop) {
  if (list.empty()) return {};
  return words_from({"scontrol", "show", "hostnames", list}, stop);
}

}  // namespace

bool SlurmJob::over() const {
  constexpr std::array<std::string_view, 9> kFinal = {"BOOT_FAIL",     "CANCELLED", "COMPLETED",
                                                      "DEADLINE",      "FAILED",    "NODE_FAIL",
                                                      "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"};
  return std::ranges::count(kFinal, state) > 0;
}

std::string own_slurm_job() {
  const std::string array = variable("SLURM_ARRAY_JOB_ID");
  const std::string task = variable("SLURM_ARRAY_TASK_ID");
  if (is_number(array) && is_number(task)) return array + "_" + task;
  const std::string job = variable("SLURM_JOB_ID");
  return is_number(job) ? job : "";
}

SlurmJob parse_slurm_job(std::string_view listing) {
  const std::size_t start = listing.starts_with("JobId=") ? 0 : listing.find("\nJobId=");
  if (start == std::string_view::npos) {
    throw Error("scontrol printed no job: {}", shortened(listing, 200));
  }
  listing.remove_prefix(start);
  SlurmJob job{.id = field(listing, "JobId="), .state = field(listing, "\n   JobState=")};
  const std::string_view head = listing.substr(0, listing.find(" JobName="));
  const std::string array = field(head, " ArrayJobId=");
  const std::string task = field(head, " ArrayTaskId=");
  const bool several = listing.find("\nJobId=", 1) != std::string_view::npos;
  if (!array.empty() && (several || !is_number(task))) {
    throw Error("job {0} is an array\n  fix: name one task of it that has started, as in {0}_1",
                array);
  }
  // Otherwise several records are the parts of a heterogeneous job, and the first leads.
  if (!array.empty()) job.id = array + "_" + task;
  const std::string restarts = field(field(listing, "\n   Requeue=", "\n"), " Restarts=");
  job.restarts = static_cast<int>(std::strtol(restarts.c_str(), nullptr, 10));
  job.partition = field(listing, "\n   Partition=");
  job.nodes = node_list(listing, "\n   NodeList=");
  job.required_nodes = node_list(listing, "\n   ReqNodeList=");
  job.excluded_nodes = node_list(listing, " ExcNodeList=");
  for (const char* key : {"\n   StdOut=", "\n   StdErr="}) {
    std::string pattern = field(listing, key, "\n");
    if (pattern.empty() || pattern == "/dev/null") continue;
    if (!pattern.starts_with('/')) pattern.insert(0, field(listing, "\n   WorkDir=", "\n") + "/");
    std::string glob = output_glob(pattern, listing);
    if (std::ranges::count(job.outputs, glob) == 0) job.outputs.push_back(std::move(glob));
  }
  return job;
}

std::optional<SlurmJob> find_slurm_job(const std::string& id, const std::stop_token& stop) {
  const std::size_t bar = id.find('_');
  if (!is_number(id.substr(0, bar)) || (bar < id.size() && !is_number(id.substr(bar + 1)))) {
    throw Error("'{}' is not a SLURM job id\n  fix: give a number, or 4711_3 for an array's task",
                id);
  }
  const std::string exact = id == variable("SLURM_JOB_ID") ? own_slurm_job() : id;
  const CommandResult result = run_command({"scontrol", "show", "job", exact}, "", 30s, stop);
  if (result.failure.empty()) return parse_slurm_job(result.output);
  if (result.output.find("Invalid job id") != std::string::npos ||
      result.output.starts_with("Job " + exact + " not found")) {
    return std::nullopt;
  }
  throw Error("cannot ask SLURM about job {}: {}", id, result.failure);
}

NodeExclusion plan_exclusion(const std::string& id, const std::vector<std::string>& hosts,
                             const std::stop_token& stop) try {
  const SlurmJob job = find_slurm_job(id, stop).value_or(SlurmJob());
  const std::set<std::string> own = nodes_in(job.nodes, stop);
  // One name that SLURM does not know fails the whole list.
  std::set<std::string> failed = hosts.empty() && own.size() == 1 ? own : std::set<std::string>();
  for (const std::string& host : hosts) {
    const std::string name = own.contains(host) ? host : host.substr(0, host.find('.'));
    if (own.contains(name)) failed.insert(name);
  }
  if (failed.empty()) return {.problem = "the log does not say which of the job's nodes failed"};
  const auto has_failed = [&](const std::string& node) { return failed.contains(node); };
  if (std::ranges::any_of(nodes_in(job.required_nodes, stop), has_failed))
    return {.problem = "the job asks for that node by name"};

  std::set<std::string> excluded = nodes_in(job.excluded_nodes, stop);
  excluded.insert(failed.begin(), failed.end());
  std::set<std::string> left = words_from(
      {"sinfo", "--noheader", "--Node", "--format=%N", "--partition=" + job.partition}, stop);
  std::erase_if(left, [&](const std::string& node) { return excluded.contains(node); });
  if (left.size() < own.size()) return {.problem = "its partition would have too few left"};
  return {{failed.begin(), failed.end()}, fmt::format("{}", fmt::join(excluded, ","))};
} catch (const Error& problem) {
  return {.problem = problem.what()};
}

std::string exclude_nodes(const std::string& id, const NodeExclusion& exclusion,
                          const std::stop_token& stop) {
  std::string failure;
  // The requeue sends SIGTERM to every process of the job, which may hit the first try.
  for (int tries = 0; tries < 3 && !exclusion.nodes.empty(); ++tries) {
    failure = run_command({"scontrol", "update", "JobId=" + id, "ExcNodeList=" + exclusion.list},
                          "", 30s, stop)
                  .failure;
    if (failure.empty() || !pause_for(300ms, stop)) break;
  }
  return failure;
}

bool await_slurm_job(const std::string& id, const std::function<void(const SlurmJob&)>& on_poll,
                     const std::stop_token& stop) {
  const auto began = std::chrono::steady_clock::now();
  bool warned = false;
  while (true) {
    // Every question loads the controller, so a long job is asked about less often.
    const auto age = std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now() - began);
    if (!pause_for(std::clamp<Duration>(age / 10, 1s, 30s), stop)) return false;
    try {
      const std::optional<SlurmJob> job = find_slurm_job(id, stop);
      if (job) on_poll(*job);
      if (!job || job->over()) return true;
      warned = false;
    } catch (const Error& problem) {
      if (!std::exchange(warned, true) && !stop.stop_requested()) {
        log::warning("{}; still watching", problem.what());
      }
    }
  }
}

}  // namespace nanwatch
