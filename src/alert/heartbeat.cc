#include "alert/heartbeat.h"

#include <utility>

#include "alert/outbox.h"
#include "util/log.h"
#include "util/process.h"

namespace nanwatch {

Heartbeat::Heartbeat(Destination destination, Duration interval)
    : destination_(std::move(destination)),
      interval_(interval),
      worker_([this](const std::stop_token& stop) { beat(stop); }) {}

void Heartbeat::report(Health& /*health*/) const {
  const std::lock_guard lock(mutex_);
  has_turned_ = true;
  turned_.notify_one();
}

void Heartbeat::beat(const std::stop_token& stop) {
  bool failing = false;
  do {
    {
      std::unique_lock lock(mutex_);
      if (!turned_.wait(lock, stop, [&] { return std::exchange(has_turned_, false); })) return;
    }
    const Delivery delivery = deliver(destination_, "", RetryPolicy().timeout, stop);
    const bool failed = delivery.outcome != Delivery::Outcome::kDelivered;
    if (std::exchange(failing, failed) == failed || stop.stop_requested()) continue;
    if (failed) {
      log::warning("{}: {}; will try again", destination_.label, delivery.problem);
    } else {
      log::info("{}: answered again", destination_.label);
    }
  } while (pause_for(interval_, stop));
}

}  // namespace nanwatch
