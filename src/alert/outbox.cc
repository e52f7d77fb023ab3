#include "alert/outbox.h"

#include <algorithm>

#include "util/log.h"
#include "util/text.h"

namespace nanwatch {
namespace {

using Outcome = Delivery::Outcome;

constexpr std::string_view kPrefix = "alerts/outbox/";
constexpr Duration kSlackGap{1000};  // Slack takes about one message a second.

std::string prefix_of(const Destination& destination) {
  return fmt::format("{}{}/", kPrefix, destination.id());
}

// A key ends in a rising number that is also the time of writing, in milliseconds.
std::int64_t number_of(const std::string& key) {
  return std::strtoll(key.c_str() + key.rfind('/') + 1, nullptr, 10);
}

}  // namespace

Outbox::Outbox(Destination destination, KeyValueStore& key_values, RetryPolicy policy)
    : destination_(std::move(destination)), key_values_(key_values), policy_(policy) {
  for (auto& [key, body] : key_values_.read(prefix_of(destination_))) {
    last_number_ = number_of(key);
    queue_.push_back({key, std::move(body)});
  }
  pending_ = std::ssize(queue_);
  worker_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
}

void Outbox::send(std::string body) {
  const std::lock_guard lock(mutex_);
  if (queue_.size() >= policy_.most_waiting) {
    log::warning("{}: more than {} wait; dropped an old one", destination_.label,
                 counted(std::ssize(queue_), "alert"));
    const auto oldest_idle = queue_.begin() + 1;
    if (!oldest_idle->key.empty()) {
      key_values_.erase(oldest_idle->key);
      --pending_;
    }
    queue_.erase(oldest_idle);
  }
  last_number_ = std::max(last_number_ + 1, wall_now().time_since_epoch().count());
  std::string key = fmt::format("{}{:015}", prefix_of(destination_), last_number_);
  key_values_.put(key, body);
  queue_.push_back({std::move(key), std::move(body)});
  ++pending_;
  changed_.notify_all();
}

void Outbox::refresh(std::string body) {
  const std::lock_guard lock(mutex_);
  if (pending_ > 0 || queue_.size() >= policy_.most_waiting) return;
  queue_.push_back({"", std::move(body)});
  changed_.notify_all();
}

void Outbox::hurry() {
  const std::lock_guard lock(mutex_);
  hurried_ = true;
  changed_.notify_all();
}

std::int64_t Outbox::pending() const {
  const std::lock_guard lock(mutex_);
  return pending_;
}

void Outbox::report(Health& health) const {
  const std::lock_guard lock(mutex_);
  health.alerts_sent += sent_;
  health.alerts_failed += failed_;
  health.alerts_pending += pending_;
}

bool Outbox::settles(const QueuedAlert& alert, const Delivery& delivery, int tries) const {
  if (alert.key.empty()) return true;
  if (delivery.outcome == Outcome::kDelivered) {
    if (tries > 1) log::info("{}: delivered at try {}", destination_.label, tries);
    return true;
  }
  if (delivery.outcome == Outcome::kRefused ||
      (destination_.kind == Destination::Kind::kHook && tries >= policy_.hook_tries)) {
    log::error("{}: gave up on an alert: {}", destination_.label, delivery.problem);
    return true;
  }
  if (tries == 1) log::warning("{}: {}; will try again", destination_.label, delivery.problem);
  return false;
}

void Outbox::work(const std::stop_token& stop) {
  int tries = 0;
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return !queue_.empty(); }) && !stop.stop_requested()) {
    const QueuedAlert alert = queue_.front();
    lock.unlock();
    Delivery delivery;
    try {
      delivery = deliver(destination_, alert.body, policy_.timeout, stop);
    } catch (const std::exception& problem) {
      delivery = {Outcome::kTryAgain, problem.what()};
    }
    const bool delivered = delivery.outcome == Outcome::kDelivered;
    if (!delivered && stop.stop_requested()) return;
    const bool settled = settles(alert, delivery, ++tries);
    lock.lock();
    failed_ += delivered ? 0 : 1;
    if (settled) {
      tries = 0;
      queue_.pop_front();
      if (!alert.key.empty()) {
        key_values_.erase(alert.key);
        --pending_;
        sent_ += delivered ? 1 : 0;
      } else if (!delivered) {
        // The other refreshes would fail as well, and hold up a real alert.
        std::erase_if(queue_, [](const QueuedAlert& other) { return other.key.empty(); });
      }
    }
    const auto tried = std::chrono::steady_clock::now();
    const bool slack = destination_.kind == Destination::Kind::kSlack;
    Duration least = std::max(delivery.retry_after, slack ? kSlackGap : Duration());
    if (!settled) {
      const Duration wait =
          std::min(policy_.first_wait * (1 << std::min(tries - 1, 16)), policy_.longest_wait);
      changed_.wait_for(lock, stop, wait, [&] { return hurried_; });
      least = std::max(least, std::min(wait, policy_.hurried_wait));
    }
    changed_.wait_until(lock, stop, tried + least, [] { return false; });
  }
}

void review_leftovers(KeyValueStore& key_values, const std::vector<Destination>& in_use,
                      WallTime now) {
  int kept = 0;
  int dropped = 0;
  for (const auto& entry : key_values.read(kPrefix)) {
    const std::string& key = entry.first;
    const auto owns = [&](const Destination& one) { return key.starts_with(prefix_of(one)); };
    if (std::ranges::any_of(in_use, owns)) continue;
    const bool old = now - WallTime(Duration(number_of(key))) > std::chrono::weeks(1);
    if (old) key_values.erase(key);
    ++(old ? dropped : kept);
  }
  if (kept > 0) {
    log::warning("keeping {} for a destination that is not given now", counted(kept, "alert"));
  }
  if (dropped > 0) {
    log::warning("dropped {} kept for a week for a destination that is not given now",
                 counted(dropped, "alert"));
  }
}

}  // namespace nanwatch
