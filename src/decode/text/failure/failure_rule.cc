#include "decode/text/failure/failure_rule.h"

#include <fmt/ranges.h>

namespace nanwatch {
namespace {

template <typename Enum>
std::optional<Enum> choice_of(const TomlTable& table, std::string_view key) {
  const auto index = table.choice(key, names_of<Enum>());
  return index ? std::optional(static_cast<Enum>(*index)) : std::nullopt;
}

FailureDefaults defaults_in(const TomlTable& table) {
  return {choice_of<Cure>(table, "cure"), table.text("advice")};
}

std::vector<FailureKind> explaining_kinds(const TomlTable& message) {
  std::vector<FailureKind> kinds;
  for (const std::string& name : message.texts("explained_by")) {
    const auto kind = enum_named<FailureKind>(name);
    if (!kind) {
      throw message.error("explained_by", fmt::format("'{}' is no kind of failure", name),
                          fmt::format("use any of {}", fmt::join(names_of<FailureKind>(), ", ")));
    }
    kinds.push_back(*kind);
  }
  return kinds;
}

}  // namespace

FailureRule::FailureRule(const TomlTable& message, EventKind kind, bool cascade)
    : traceback(choice_of<TracebackPart>(message, "traceback")),
      inherits(message.boolean("inherits").value_or(false)) {
  const auto failure = choice_of<FailureKind>(message, "failure");
  const auto role = choice_of<FailureRole>(message, "role");
  if (!failure && !role && (!is_ending(kind) || kind == EventKind::kFinished)) return;
  given_ = defaults_in(message);
  sign =
      FailureSign{.kind = failure.value_or(cascade ? FailureKind::kNetwork : usual_failure(kind)),
                  .role = role.value_or(cascade ? FailureRole::kCascade : FailureRole::kCause),
                  .explained_by = explaining_kinds(message),
                  .names_waiter = message.boolean("names_waiter").value_or(false)};
  fall_back_on({});
}

void FailureRule::fall_back_on(const std::map<FailureKind, FailureDefaults>& defaults) {
  if (!sign) return;
  if (const auto found = defaults.find(sign->kind); found != defaults.end()) {
    if (!given_.cure) given_.cure = found->second.cure;
    if (!given_.advice) given_.advice = found->second.advice;
  }
  sign->cure = given_.cure.value_or(Cure::kNone);
  sign->advice = given_.advice.value_or("");
}

std::map<FailureKind, FailureDefaults> read_failure_defaults(const TomlTable& file) {
  std::map<FailureKind, FailureDefaults> defaults;
  const auto kinds = file.table("failure");
  if (!kinds) return defaults;
  for (const std::string_view name : names_of<FailureKind>()) {
    const auto table = kinds->table(name);
    if (!table) continue;
    defaults[*enum_named<FailureKind>(name)] = defaults_in(*table);
    table->reject_unknown_keys();
  }
  kinds->reject_unknown_keys();
  return defaults;
}

}  // namespace nanwatch
