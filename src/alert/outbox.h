#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "alert/destination.h"
#include "model/key_value_store.h"
#include "model/run_status.h"

namespace nanwatch {

struct RetryPolicy {
  Duration timeout{15000};  // Of one try.
  Duration first_wait{1000};
  Duration longest_wait{60000};
  Duration hurried_wait{2000};  // The longest once the daemon is about to exit.
  int hook_tries = 5;           // A hook may have side effects, so it is not run for ever.
  std::size_t most_waiting = 500;
};

// Delivers bodies to one destination, in order and at least once, on a thread of its own. What is
// not yet delivered is in the key-value store, where the next Outbox for that destination finds it.
class Outbox {
 public:
  Outbox(Destination destination, KeyValueStore& key_values, RetryPolicy policy);

  [[nodiscard]] const Destination& destination() const { return destination_; }

  void send(std::string body);
  // Tries once, keeps nothing, and yields to real alerts: for what will be repeated anyway.
  void refresh(std::string body);
  // Shortens our own waits, but not one that the receiver asked for.
  void hurry();

  [[nodiscard]] std::int64_t pending() const;
  void report(Health& health) const;

 private:
  struct QueuedAlert {
    std::string key;  // Empty for a refresh.
    std::string body;
  };

  void work(const std::stop_token& stop);
  [[nodiscard]] bool settles(const QueuedAlert& alert, const Delivery& delivery, int tries) const;

  const Destination destination_;
  KeyValueStore& key_values_;
  const RetryPolicy policy_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<QueuedAlert> queue_;  // The first is the one being tried.
  std::int64_t pending_ = 0;
  std::int64_t last_number_ = 0;
  std::int64_t sent_ = 0;
  std::int64_t failed_ = 0;
  bool hurried_ = false;
  std::jthread worker_;
};

// Warns of undelivered alerts whose destination is not in use, and drops those a week old.
void review_leftovers(KeyValueStore& key_values, const std::vector<Destination>& in_use,
                      WallTime now);

}  // namespace nanwatch
