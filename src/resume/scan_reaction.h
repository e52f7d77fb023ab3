#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "checkpoint/formats/file_versions.h"
#include "model/key_value_store.h"
#include "model/reaction.h"
#include "resume/history.h"

namespace nanwatch {

// Has a run's checkpoints scanned when it diverges, stalls or crashes: once for each incident, and
// again if the last good record is revised, or the checkpoint on offer is deleted or overwritten
// while the run is live. Runs take turns, those that are still training first. A result is stored
// in the key-value store under "resume/RUN", so a restarted daemon does not scan again.
class ScanReaction final : public Reaction {
 public:
  // Runs on the reaction's thread. It must end soon after a stop request, and may throw.
  using Scan = std::function<ResumeAdvice(const RunHistory&, const std::stop_token&)>;
  using Publish = std::function<void(const std::string& run, const std::string& incident_id,
                                     const ResumeAdvice&)>;

  enum class Copies { kNone, kKept };  // Whether `scan` keeps a copy of what it offers.

  ScanReaction(KeyValueStore& key_values, Scan scan, Publish publish,
               Copies copies = Copies::kNone);
  ~ScanReaction() override;

  void update(const RunStatus& run) override;
  [[nodiscard]] bool busy() const override;

 private:
  struct Task {
    std::string incident_id;
    std::string question;  // What the answer depends on.
    RunHistory history;
    bool fresh = false;
    bool finished = false;
    std::stop_source cancel;
    std::string offer;  // The checkpoint to resume from,
    FileVersions offer_version;
    bool ended = false;
    bool check_due = false;  // and whether to see at once if it is still there.
  };

  void work(const std::stop_token& stop);
  [[nodiscard]] Task* next_task();
  void check_offers(std::unique_lock<std::mutex>& lock);

  KeyValueStore& key_values_;
  Scan scan_;
  Publish publish_;
  Copies copies_;
  mutable std::mutex mutex_;
  std::condition_variable_any wake_;
  std::map<std::string, Task> tasks_;  // By run.
  std::jthread worker_;
};

}  // namespace nanwatch
