#pragma once

#include "detect/verdict/failure/signs.h"

namespace nanwatch {

// Ranks that only waited for another, or lost their connection to it.
struct Victims {
  explicit Victims(const SignList& signs);

  std::set<Rank> ranks;
  bool some_unnamed = false;  // One of them printed no rank.
};

// The sign that the others follow from, or null when the job may well be alive.
[[nodiscard]] const Sign* first_cause(const SignList& standing, const SignList& overtaken);

}  // namespace nanwatch
