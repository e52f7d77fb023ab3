#include "job/bound_job.h"

#include <set>

#include "job/slurm.h"
#include "job/wrapper.h"
#include "tail/discovery.h"
#include "util/log.h"
#include "util/process.h"

namespace nanwatch {
namespace {

// From Slurm 25.05 scontrol fills in the node, and from 25.11 the count of restarts, so the names
// can change whenever the job starts.
std::vector<std::string> follow_slurm_job(const BoundJob& job, const JobEvents& events,
                                          const std::stop_token& cancel) {
  std::set<std::string> known(job.outputs.begin(), job.outputs.end());
  std::set<std::string> found;
  std::vector<std::string> latest = job.outputs;
  FileSystem files;
  const auto look = [&] {
    for (const std::string& output : latest) {
      if (!found.contains(output) &&
          !discover(files, {output}, [](std::string_view) { return true; }).logs.empty())
        found.insert(output);
    }
  };
  look();
  const auto on_poll = [&](const SlurmJob& polled) {
    if (!polled.outputs.empty()) latest = polled.outputs;
    std::vector<std::string> added;
    for (const std::string& output : latest) {
      if (known.insert(output).second) added.push_back(output);
    }
    if (!added.empty()) events.new_outputs(std::move(added));
    look();
  };
  const bool ended = await_slurm_job(job.slurm_job, on_poll, cancel);
  look();
  if (ended) events.ended();
  std::erase_if(latest, [&](const std::string& output) { return found.contains(output); });
  return latest;
}

}  // namespace

std::vector<std::string> BoundJob::follow(const JobEvents& events,
                                          const std::stop_token& cancel) const {
  if (wrapped) {
    await_wrapper(events.ended, events.hurry, events.no_room, events.printed, cancel);
    return {};
  }
  if (!slurm_job.empty()) return follow_slurm_job(*this, events, cancel);
  while (process->alive()) {
    if (!pause_for(Duration(250), cancel)) return {};
  }
  events.ended();
  return {};
}

bool answer_is_about_job(const BoundJob& job, const RunStatus& run) {
  const auto& failure = run.verdict->latest().failure;
  if (failure && failure->seen) return true;
  if (job.wrapped && !run.fresh && run.verdict->latest().status != Status::kUnknown) {
    log::info("{}: this launch logged no training record", run.name);
    return false;
  }
  return true;
}

}  // namespace nanwatch
