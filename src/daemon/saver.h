#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "ingest/log_set.h"
#include "store/store.h"

namespace nanwatch {

// Hands a run's new rows, with the states that they lead up to, to the store as one transaction.
// While the store cannot keep up, rows are dropped and later read from the logs again, so memory
// stays bounded and nothing is lost that a log still holds.
class Saver {
 public:
  Saver(Store& store, StoredRun run, LogSet& logs, std::shared_ptr<FileSystem> files);

  // Does nothing when nothing has changed. Rows show in the series once `placements` has their
  // segment. Of very many logs it takes some, in turn, and returns true.
  bool save(const Placements& placements);
  void drop_rows();

  [[nodiscard]] std::size_t bytes_held() const;
  [[nodiscard]] std::int64_t unstored_records() const;
  [[nodiscard]] std::int64_t lost_records() const { return counts_->lost; }

 private:
  struct Counts {
    std::atomic<std::int64_t> handed_over = 0;
    std::atomic<std::int64_t> lost = 0;
  };

  Store& store_;
  StoredRun run_;
  LogSet& logs_;
  std::shared_ptr<FileSystem> files_;
  Placements placements_ = no_placements();
  std::size_t next_log_ = 0;
  std::int64_t dropped_ = 0;
  std::shared_ptr<Counts> counts_ = std::make_shared<Counts>();
};

}  // namespace nanwatch
