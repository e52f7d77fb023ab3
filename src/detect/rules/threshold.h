#pragma once

#include <fmt/core.h>

#include <cmath>
#include <functional>

#include "detect/rules/rule.h"

namespace nanwatch {

// Whether a metric's name is meant.
using NameFilter = std::function<bool(std::string_view name)>;

// A user's [[threshold]].
class Threshold final : public Rule, public WarnsOfRecords {
 public:
  Threshold(std::string_view rule_name, NameFilter metrics)
      : Rule(rule_name), metrics_(std::move(metrics)) {}

  void warn(const Sample& sample, RuleStates& states,
            std::vector<Warning>& warnings) const override {
    const Record& record = sample.record;
    std::optional<std::size_t> beyond;
    bool present = false;
    for (std::size_t index = 0; index < record.values.size() && !beyond; ++index) {
      if (!metrics_(record.metric(index))) continue;
      present = true;
      if (record.values[index] > above_ || record.values[index] < below_) beyond = index;
    }
    if (!present || !states.has_lasted(name, beyond.has_value(), records_)) return;
    const bool high = record.values[*beyond] > above_;
    warnings.push_back(
        warning_about(sample, *beyond, name, EventKind::kWarning,
                      fmt::format(", {} {}", high ? "above" : "below", high ? above_ : below_)));
  }

  void warn_of_side_record(const Sample& sample, RuleStates& states,
                           std::vector<Warning>& warnings) const override {
    warn(sample, states, warnings);
  }

 private:
  void read_settings(const TomlTable& table) override {
    read_number(table, "records", records_);
    above_ = table.number("above").value_or(INFINITY);
    below_ = table.number("below").value_or(-INFINITY);
    table.reject_unknown_keys();
    if (!table.has("above") && !table.has("below")) {
      throw table.error("", "the threshold has no bound", "add above = N or below = N");
    }
  }

  NameFilter metrics_;
  double records_ = 1;
  double above_ = 0;
  double below_ = 0;
};

}  // namespace nanwatch
