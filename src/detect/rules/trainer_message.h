#pragma once

#include <cstdint>
#include <optional>

#include "detect/rules/rule.h"

namespace nanwatch {

// The trainer itself reports a non-finite value.
class TrainerMessage final : public Rule {
 public:
  static constexpr std::string_view kName = "trainer_message";

  TrainerMessage() : Rule(kName) {}

  // Whether training has not been seen to go on since the event. Records after a fatal one may only
  // be a buffer that was flushed at exit, so it takes many to overrule it.
  [[nodiscard]] bool stands(EventKind kind, std::optional<std::int64_t> good_records_after) const {
    if (kind == EventKind::kNonfinite) return good_records_after == 0;
    return static_cast<double>(good_records_after.value_or(0)) <= lapse_records_;
  }

 private:
  void read_settings(const TomlTable& table) override {
    read_number(table, "lapse_records", lapse_records_);
  }
  [[nodiscard]] bool can_diverge() const override { return true; }

  double lapse_records_ = 0;
};

}  // namespace nanwatch
