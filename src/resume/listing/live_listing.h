#pragma once

#include <memory>
#include <vector>

#include "model/key_value_store.h"
#include "model/run_status.h"
#include "resume/listing/listing.h"

namespace nanwatch {

// Lists the checkpoints of a daemon's runs, but only while somebody asks. It goes by their names
// and by the scans that the daemon has stored, and reads no tensor. Safe on any thread.
class LiveListing {
 public:
  using Listing = std::shared_ptr<const std::vector<ListedCheckpoint>>;

  explicit LiveListing(const KeyValueStore& key_values);
  LiveListing(const LiveListing&) = delete;
  LiveListing& operator=(const LiveListing&) = delete;
  ~LiveListing();

  // The result of the last look, and starts the next if it is due. A look has a thread of its own,
  // which is left behind if a disk hangs. Until one has ended, there is only what the verdict
  // knows.
  [[nodiscard]] Listing of(const RunStatus& run);

 private:
  struct Shared;

  const KeyValueStore& key_values_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace nanwatch
