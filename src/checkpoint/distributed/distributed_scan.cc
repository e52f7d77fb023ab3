#include "checkpoint/distributed/distributed_scan.h"

#include <fmt/ranges.h>
#include <sys/stat.h>

#include <condition_variable>
#include <sstream>

#include "util/error.h"
#include "util/files.h"
#include "util/log.h"

namespace nanwatch {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::size_t kMaxMessageBytes = std::size_t{1} << 30;

std::string task_file(std::size_t task) { return fmt::format("task-{}", task); }

// Opens a result. Two tasks agree on it only if they saw the same files and cut the same share.
std::string seal(const ScanPlan& plan, TaskShare share) {
  return fmt::format("{}/{} of {} jobs, {:x}\n", share.index, share.count, plan.jobs.size(),
                     std::hash<std::string>()(fmt::to_string(fmt::join(plan.versions, " "))));
}

// Polls quickly at first, and then gently on the file server.
class Backoff {
 public:
  void sleep() {
    std::this_thread::sleep_for(pause_);
    pause_ = std::min<std::chrono::milliseconds>(pause_ + pause_ / 4 + 1ms, 250ms);
  }

 private:
  std::chrono::milliseconds pause_ = 1ms;
};

// False when the file cannot be written, which the others notice as silence.
bool post(const fs::path& path, std::string_view content) {
  try {
    replace_file(path, content);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

DistributedScan::DistributedScan(const TaskLaunch& launch, const fs::path& parent, Timing timing)
    : launch_(launch),
      folder_(fs::absolute(parent / (".nanwatch-scan-" + launch.id))),
      timing_(timing) {
  if (::mkdir(folder_.c_str(), 0700) != 0 && errno != EEXIST) {
    throw Error("cannot make {}: {}", folder_.string(), errno_text());
  }
  const fs::path own = folder_ / task_file(launch.task);
  replace_file(own, "0");
  heartbeat_thread_ = std::jthread([own, timing](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any sleeper;
    for (std::uint64_t beat = 1;; ++beat) {
      sleeper.wait_for(lock, stop, timing.heartbeat, [] { return false; });
      if (stop.stop_requested()) return;
      post(own, std::to_string(beat));
    }
  });
}

DistributedScan::~DistributedScan() {
  // The others would wait out the silence if the folder were gone before they had come.
  if (launch_.task == 0) gather();
  heartbeat_thread_ = {};
  if (launch_.task == 0) remove_folder();
  std::error_code ignored;
  fs::remove(folder_ / task_file(launch_.task), ignored);
  fs::remove(folder_, ignored);  // Only if empty.
}

// Renamed first, so that no heartbeat can land in it while it is emptied.
void DistributedScan::remove_folder() const {
  const fs::path closed = folder_.string() + ".done";
  std::error_code ignored;
  fs::rename(folder_, closed, ignored);
  fs::remove_all(closed, ignored);
}

// Listed rather than looked up by name: NFS remembers for a while that a name did not exist.
std::set<std::string> DistributedScan::listing() const {
  std::set<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder_, error), end; !error && entry != end;
       entry.increment(error)) {
    names.insert(entry->path().filename());
  }
  return names;
}

std::string DistributedScan::content(const std::string& name) const {
  try {
    return read_small_file(folder_ / name, kMaxMessageBytes);
  } catch (const Error&) {
    return "";
  }
}

// Compares beats rather than times, because the clocks of nodes differ.
bool DistributedScan::alive(std::size_t task) {
  Heartbeat& heartbeat = heartbeats_[task];
  const std::string beat = content(task_file(task));
  if (beat != heartbeat.beat) heartbeat = {beat};
  return Clock::now() - heartbeat.changed < timing_.silence;
}

void DistributedScan::gather() {
  const Clock::time_point deadline = Clock::now() + timing_.gathering;
  if (!members_.empty()) return;
  std::set<std::size_t> seen{0};
  for (Backoff backoff;; backoff.sleep()) {
    const std::set<std::string> names = listing();
    for (std::size_t task = 1; task < launch_.tasks; ++task) {
      if (names.contains(task_file(task))) seen.insert(task);
    }
    if (seen.size() == launch_.tasks || Clock::now() >= deadline) break;
  }
  members_.assign(seen.begin(), seen.end());
  if (members_.size() < launch_.tasks) {
    log::warning("only {} of {} tasks came to {}; --share-dir names a folder that all nodes see",
                 members_.size(), launch_.tasks, folder_.string());
  }
}

std::vector<Counts> DistributedScan::count(const ScanPlan& plan, ScanEngine& engine,
                                           const ScanEngine::Progress& progress) {
  gather();
  std::string request = fmt::format("{}", fmt::join(members_, " "));
  for (const std::string& entry : plan.entries) request += '\0' + fs::absolute(entry).string();
  if (!post(folder_ / fmt::format("request-{}", ++request_), request)) members_ = {0};

  const std::vector<std::size_t> asked = members_;
  std::vector<Counts> all;
  for (std::size_t index = 0; index < asked.size(); ++index) {
    const TaskShare share{index, asked.size()};
    std::optional<std::vector<Counts>> counts;
    if (index > 0) counts = await(asked[index], plan, share);
    if (counts) ++shares_received_;
    if (!counts) counts = engine.count(plan, jobs_of(plan, share), progress);
    all.insert(all.end(), counts->begin(), counts->end());
  }
  return all;
}

std::optional<std::vector<Counts>> DistributedScan::await(std::size_t task, const ScanPlan& plan,
                                                          TaskShare share) {
  std::vector<Counts> counts(jobs_of(plan, share).size());
  const std::string name = fmt::format("result-{}-{}", request_, task);
  for (Backoff backoff;; backoff.sleep()) {
    const std::set<std::string> names = listing();
    if (names.contains(name)) break;
    if (!names.contains(task_file(task)) || !alive(task)) {
      log::warning("task {} has stopped answering; task 0 takes over its share", task);
      std::erase(members_, task);
      return std::nullopt;
    }
  }
  const std::string result = content(name);
  std::error_code ignored;
  fs::remove(folder_ / name, ignored);
  const std::string opening = seal(plan, share);
  const std::size_t bytes = counts.size() * sizeof(Counts);
  if (!result.starts_with(opening) || result.size() != opening.size() + bytes) return std::nullopt;
  std::copy_n(result.data() + opening.size(), bytes, reinterpret_cast<char*>(counts.data()));
  return counts;
}

void DistributedScan::serve(ScanEngine& engine) {
  for (Backoff backoff;; backoff.sleep()) {
    const std::set<std::string> names = listing();
    if (!names.contains(task_file(launch_.task))) return;
    if (!alive(0)) return remove_folder();
    if (!names.contains(fmt::format("request-{}", request_ + 1))) continue;
    ++request_;
    answer(engine);
    backoff = {};
  }
}

void DistributedScan::answer(ScanEngine& engine) {
  std::istringstream request(content(fmt::format("request-{}", request_)));
  std::string field;
  std::getline(request, field, '\0');
  std::istringstream numbers(field);
  std::vector<std::size_t> members;
  for (std::size_t task = 0; numbers >> task;) members.push_back(task);
  std::vector<std::string> entries;
  while (std::getline(request, field, '\0')) entries.push_back(field);

  std::string result;  // Left empty, it has the leader count the share and meet any error itself.
  const auto own = std::ranges::find(members, launch_.task);
  if (own != members.end()) {
    const ScanPlan plan = make_plan(entries);
    const TaskShare share{static_cast<std::size_t>(own - members.begin()), members.size()};
    try {
      const std::vector<Counts> counts = engine.count(plan, jobs_of(plan, share));
      result = seal(plan, share);
      result.append(reinterpret_cast<const char*>(counts.data()), counts.size() * sizeof(Counts));
    } catch (const std::exception& problem) {  // A GpuError is no Error.
      log::warning("task {}: {}", launch_.task, problem.what());
    }
  }
  // Throws when it cannot be written. The task then leaves, and the leader stops waiting for it.
  if (!listing().empty()) {
    replace_file(folder_ / fmt::format("result-{}-{}", request_, launch_.task), result);
  }
}

}  // namespace nanwatch
