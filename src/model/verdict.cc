#include "model/verdict.h"

#include <array>

namespace nanwatch {
namespace {

template <typename Enum, typename... Names>
std::string_view pick(Enum value, Names... names) {
  return std::array{names...}.at(static_cast<std::size_t>(value));
}

}  // namespace

std::string_view name_of(Status status) {
  return pick(status, "unknown", "healthy", "recovered", "diverged");
}

std::string_view name_of(Ending ending) {
  return pick(ending, "unknown", "running", "finished", "stalled", "crashed", "cancelled");
}

std::string_view name_of(Evidence evidence) {
  return pick(evidence, "value", "missing_loss", "zero_loss", "loss_scale", "explosion", "message",
              "frozen_loss", "skipped_updates");
}

std::string_view name_of(SpreadKind kind) {
  return pick(kind, "unknown", "simultaneous", "staggered", "isolated");
}

std::string_view name_of(Severity severity) {
  return pick(severity, "info", "warning", "critical");
}

}  // namespace nanwatch
