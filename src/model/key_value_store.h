#pragma once

#include <map>
#include <string>
#include <string_view>

namespace nanwatch {

// Small named texts that outlive the daemon: undelivered alerts, incidents, scan results. Safe on
// any thread, and never waits for the disk: a change is committed shortly after, in order.
class KeyValueStore {
 public:
  virtual ~KeyValueStore() = default;

  // Every entry whose key starts with `prefix`, including changes not yet committed.
  [[nodiscard]] virtual std::map<std::string, std::string> read(std::string_view prefix) const = 0;
  virtual void put(std::string key, std::string value) = 0;
  virtual void erase(const std::string& key) = 0;
};

}  // namespace nanwatch
