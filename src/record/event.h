#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "record/failure_sign.h"
#include "record/record.h"
#include "util/enum_names.h"

namespace nanwatch {

struct ProbeNotes;

// docs/parsers.md says what each means.
enum class EventKind : std::uint8_t {
  kStart,
  kFinished,
  kCrashed,
  kCancelled,
  kTimeout,
  kSave,
  kBusy,
  kIdentity,
  kNode,
  kSetting,
  kProgress,
  kSkip,
  kClue,
  kWarning,
  kNonfinite,
  kFatal,
  kRoutine
};
BOOST_DESCRIBE_ENUM(EventKind, kStart, kFinished, kCrashed, kCancelled, kTimeout, kSave, kBusy,
                    kIdentity, kNode, kSetting, kProgress, kSkip, kClue, kWarning, kNonfinite,
                    kFatal, kRoutine)

[[nodiscard]] constexpr bool is_nonfinite(EventKind kind) {
  return kind == EventKind::kNonfinite || kind == EventKind::kFatal;
}

[[nodiscard]] constexpr bool is_ending(EventKind kind) {
  return kind == EventKind::kFinished || kind == EventKind::kCrashed ||
         kind == EventKind::kCancelled || kind == EventKind::kTimeout;
}

// What an ending other than kFinished is taken for when its parser file does not say.
[[nodiscard]] constexpr FailureKind usual_failure(EventKind kind) {
  if (kind == EventKind::kTimeout) return FailureKind::kHang;
  return kind == EventKind::kCancelled ? FailureKind::kCancelled : FailureKind::kException;
}

// How far an event can be believed.
struct EventTraits {
  bool tentative = false;  // A crash that the job may survive; any better ending replaces it.
  bool detail = false;     // It belongs under another event, such as a report of the root cause.
  bool cascade = false;    // Its worker is the victim of another's failure.
  Raised raised = Raised::kUnknown;
  friend bool operator==(const EventTraits&, const EventTraits&) = default;
};
BOOST_DESCRIBE_STRUCT(EventTraits, (), (tentative, detail, cascade, raised))

// Something that a job said, other than its values. Whatever it does not give is empty.
struct Event : Entry {
  EventKind kind = EventKind::kRoutine;
  // Events of one name are counted together. A process gives each name of start once in a launch.
  std::string_view name;
  std::string_view summary;
  EventTraits traits;

  std::optional<Rank> named_rank;  // The one that it is about, which need not have written it.
  std::string_view named_host;
  std::string_view tensor;
  std::string_view path;
  std::string_view directory;  // The trainer's working directory.
  std::string_view metric;
  std::optional<double> value;
  std::optional<double> loss_scale;
  std::optional<std::int64_t> log_interval;
  const ProbeNotes* probe = nullptr;  // With kSetting: all that the probe has noted so far.

  const FailureSign* sign = nullptr;       // Null unless it bears on a failure.
  std::span<const Rank> named_ranks;       // Where it lists several.
  std::optional<Rank> named_local_rank;    // The number of `named_rank` within its node.
  std::span<const std::string> traceback;  // The last frames before it, innermost last.
  std::optional<CollectiveCount> collectives;
};

}  // namespace nanwatch
