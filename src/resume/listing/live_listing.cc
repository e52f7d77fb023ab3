#include "resume/listing/live_listing.h"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "resume/locate.h"
#include "resume/stored_advice.h"
#include "util/log.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// The job shares the file server and the node, so a look is followed by a far longer rest.
constexpr Clock::duration kShortestRest = 2s;
constexpr int kRestPerCost = 20;
constexpr int kMostLooksAtOnce = 4;

LiveListing::Listing look_at(const RunStatus& run, const std::string& stored_entry) try {
  const CheckpointFacts facts{
      locate_checkpoints(history_of(*run.verdict, run.paths), MarksFrom::kNames),
      stored_scans(stored_entry)};
  return std::make_shared<const std::vector<ListedCheckpoint>>(
      checkpoint_listing(*run.verdict, facts));
} catch (const std::exception& problem) {
  log::warning("{}: its checkpoints could not be listed: {}", run.name, problem.what());
  return nullptr;
}

}  // namespace

struct LiveListing::Shared {
  struct Look {
    Listing result;
    Clock::time_point next;  // The end of time while one is under way.
  };

  std::mutex mutex;
  std::condition_variable ended;
  std::map<std::string, Look> looks;  // By run.
  int under_way = 0;
};

LiveListing::LiveListing(const KeyValueStore& key_values)
    : key_values_(key_values), shared_(std::make_shared<Shared>()) {}

LiveListing::~LiveListing() {
  std::unique_lock lock(shared_->mutex);
  shared_->ended.wait_for(lock, 1s, [&] { return shared_->under_way == 0; });
}

LiveListing::Listing LiveListing::of(const RunStatus& run) {
  std::unique_lock lock(shared_->mutex);
  Shared::Look& look = shared_->looks[run.name];
  if (Clock::now() >= look.next && shared_->under_way < kMostLooksAtOnce) {
    const std::string key = resume_key(run.name);
    std::thread([shared = shared_, run, entry = key_values_.read(key)[key]] {
      const Clock::time_point began = Clock::now();
      Listing result = look_at(run, entry);
      const Clock::duration cost = Clock::now() - began;
      const std::lock_guard done(shared->mutex);
      shared->looks[run.name] = {std::move(result),
                                 Clock::now() + std::max(kShortestRest, kRestPerCost * cost)};
      --shared->under_way;
      shared->ended.notify_all();
    }).detach();
    look.next = Clock::time_point::max();
    ++shared_->under_way;
  }
  if (look.result) return look.result;
  lock.unlock();
  return std::make_shared<const std::vector<ListedCheckpoint>>(
      checkpoint_listing(*run.verdict, {}));
}

}  // namespace nanwatch
