#pragma once

#include <algorithm>
#include <boost/container/flat_map.hpp>
#include <boost/describe/class.hpp>
#include <cmath>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "util/saved.h"
#include "util/short_text.h"

namespace nanwatch {

// What the rules remember about one segment, each under its own name.
struct RuleStates {
  // A rule that has kept nothing yet gets the defaults.
  template <typename State>
  [[nodiscard]] State& of(std::string_view rule) {
    for (auto& [name, state] : own) {
      if (same_text(name, rule)) return state.template as<State>();
    }
    return add(rule).as<State>();
  }

  template <typename State>
  [[nodiscard]] State copy_of(std::string_view rule) const {
    const auto found = own.find(rule);
    return found == own.end() ? State() : found->second.copy_as<State>();
  }

  // Counts the records in a row for which a condition holds. True when that has just reached
  // `records`.
  bool has_lasted(const std::string& rule, bool holds, double records) {
    if (!holds) {
      if (!streaks.empty()) streaks.erase(rule);
      return false;
    }
    return static_cast<double>(++streaks[rule]) == std::max(1.0, std::ceil(records));
  }

  boost::container::flat_map<std::string, saved::Any, std::less<>> own;
  boost::container::flat_map<std::string, std::int64_t> streaks;

 private:
  [[gnu::noinline]] saved::Any& add(std::string_view rule) {
    own.reserve(own.size() + 1);  // Each of 100,000 ranks has them.
    return own[std::string(rule)];
  }
};
BOOST_DESCRIBE_STRUCT(RuleStates, (), (own, streaks))

}  // namespace nanwatch
