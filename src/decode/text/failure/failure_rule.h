#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "record/event.h"
#include "util/toml_table.h"

// The keys of a parser file that are about failures. docs/parsers.md describes each.
namespace nanwatch {

enum class TracebackPart : std::uint8_t {
  kStart,
  kFrame,
  kTopFrame,
  kChain,
  kAside,
  kMain,
  kError
};
BOOST_DESCRIBE_ENUM(TracebackPart, kStart, kFrame, kTopFrame, kChain, kAside, kMain, kError)

// What holds for every failure of one kind, unless its message says otherwise.
struct FailureDefaults {
  std::optional<Cure> cure;
  std::optional<std::string> advice;
};

// A message's part in a failure.
struct FailureRule {
  // An ending other than `finished` has a sign even if its table says nothing of failures.
  FailureRule(const TomlTable& message, EventKind kind, bool cascade);
  FailureRule() = default;

  // Fills in whatever neither the message nor an earlier call has given.
  void fall_back_on(const std::map<FailureKind, FailureDefaults>& defaults);

  std::optional<FailureSign> sign;
  std::optional<TracebackPart> traceback;
  bool inherits = false;  // It is about the rank and host that the lines above it named.

 private:
  FailureDefaults given_;
};

// The tables [failure.KIND].
[[nodiscard]] std::map<FailureKind, FailureDefaults> read_failure_defaults(const TomlTable& file);

}  // namespace nanwatch
