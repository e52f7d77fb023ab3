#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "model/key_value_store.h"
#include "model/run_status.h"
#include "store/database.h"

namespace nanwatch {

// Past `ulimit -f`, this thread's writes then fail like those to a full disk, and do not end the
// process.
void survive_file_size_limit();

// A database written on a thread of its own, so that a slow or broken disk delays nothing else.
// Every method is safe on any thread.
class Store : public KeyValueStore {
 public:
  // Runs on the store's thread, and is run again until it does not throw. It must own, or share,
  // everything that it uses.
  using Job = std::function<void(Database&)>;

  // With an empty path there is no database: jobs are dropped and the key-value store is only in
  // memory. Throws as Database does.
  Store(const std::string& path, FileSystem& files);
  ~Store() override;

  [[nodiscard]] bool has_database() const;
  // As they were when the store was opened.
  [[nodiscard]] const std::vector<StoredRun>& runs() const;
  [[nodiscard]] std::vector<LogState> load_logs(const std::string& run) const;

  // Drops what waits to be written and deletes the files. From then on there is no database.
  void delete_database();

  void submit(Job job);
  [[nodiscard]] std::size_t jobs_waiting() const;  // The one under way included.
  [[nodiscard]] Duration last_job_time() const;
  // Waits until at most `jobs` are waiting and the key-value store is saved. False when `patience`
  // ran out or, with kGiveUp, writing is failing.
  enum class OnFailure { kKeepWaiting, kGiveUp };
  bool wait(std::size_t jobs, Duration patience, OnFailure on_failure);
  // Sets the storage problem and the count of failures.
  void report(Health& health) const;

  [[nodiscard]] std::map<std::string, std::string> read(std::string_view prefix) const override;
  void put(std::string key, std::string value) override;
  void erase(const std::string& key) override;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace nanwatch
