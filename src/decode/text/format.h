#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "decode/text/failure/failure_rule.h"
#include "decode/text/pairs.h"
#include "decode/text/pattern.h"
#include "record/event.h"
#include "record/layout.h"
#include "record/source.h"
#include "util/toml_table.h"

// One parser file, loaded. docs/parsers.md describes each key.
namespace nanwatch {

// Something that a launcher or a logger puts before the trainer's text.
struct PrefixRule {
  // Whether it is a container runtime's, which holds a line or a part of one.
  [[nodiscard]] bool wraps() const {
    return pattern.has(Group::kJson) || pattern.has(Group::kPartial);
  }

  std::string name;
  Pattern pattern;
  std::optional<Pattern> unless;  // Text that starts like this is not the prefix.
  bool own = false;               // The process prints it itself, so a rank in it is certain.
  bool anywhere = false;          // Distinctive enough to be looked for in mid-line.
  bool ambiguous = false;         // Ordinary text can look like it.
  bool splits = false;    // It tags each chunk, so it recurs inside a line written in pieces.
  bool tears = false;     // It may end a line early and continue on the next.
  bool uncaught = false;  // Only the hook for errors that nothing has caught prints it.
};

// Tells a rank from a file's path. One without captures says that the path holds none.
struct FileRule {
  Pattern pattern;
  bool own = false;
};

struct RecordRule {
  // Whether `required` and `unless` let a line pass that has `body` after its head.
  [[nodiscard]] bool admits(std::string_view body) const;

  RecordKind kind = RecordKind::kTrain;
  Pattern pattern;
  PairSyntax syntax;
  std::vector<std::pair<std::string, int>> captured_metrics;
  std::optional<Pattern> step_key;  // Names of pairs that are not metrics but the position.
  std::optional<Pattern> epoch_key;
  std::optional<Pattern> rank_key;
  std::optional<Pattern> loss_key;      // Names that stand in for the loss in a line without one.
  std::vector<Pattern> required;        // Each is found after the head, or it is no such record.
  std::optional<Pattern> unless;        // Found after the head of a line that only looks like one.
  std::optional<Pattern> complete;      // Found in every line that was not cut short.
  std::optional<Pattern> continued_by;  // A later line that belongs to the record.
  std::optional<Pattern> block;         // Lines after the head's that hold more of its values.
  std::optional<Pattern> null_is_nan_unless;  // Found in a line whose null loss is only absent.
  bool step_from_bar = false;
  bool repeated = false;            // It needs no position, but counts only if such lines recur.
  bool redrawn = false;             // Printed several times for a step; the last one counts.
  bool repeats_validation = false;  // Every line shows the latest validation's values again.
  std::string name_prefix;          // Put before each metric's name.
};

struct MessageRule {
  EventKind kind = EventKind::kRoutine;
  std::string name;
  Pattern pattern;
  std::string summary;                 // With {tensor} and the like standing for captures.
  std::string follows;                 // Counts only once after each message of this name.
  std::vector<std::string> followers;  // The names of those that follow this one.
  EventTraits traits;
  std::string start_name;  // For a start: tells it from those of every parser.
  FailureRule failure;
};

// How to tell that a line only quotes a non-finite message, or reports one that was caught.
struct QuoteRule {
  Pattern before;                 // Found in the text before the message.
  std::optional<Pattern> unless;  // Found there too when the message is meant after all.
};

// What a fallback parser knows about lines besides their records.
struct LineShapes {
  std::optional<Pattern> table_header;   // Names the columns of the rows below it.
  std::optional<Pattern> bar_frame;      // Ends a frame, where several are glued together.
  std::optional<Pattern> training_line;  // Worth a word if it goes unread. May capture `value`.
};

struct Format : Source {
  explicit Format(const TomlTable& file);

  // A file without records, such as the launchers', applies beside every trainer.
  [[nodiscard]] bool is_common() const { return records.empty(); }
  // Empty for a metric that is not worth storing.
  [[nodiscard]] std::optional<Role> role_of(std::string_view metric) const;

  std::vector<PrefixRule> prefixes;
  std::vector<FileRule> files;
  std::vector<RecordRule> records;
  std::vector<MessageRule> messages;
  std::map<FailureKind, FailureDefaults> failure_defaults;
  LineShapes shapes;
  std::vector<QuoteRule> quotes;
  std::optional<Pattern> carries_on;  // Found after a fatal message that the job has survived.

  std::array<std::optional<Pattern>, kCountOf<Role>> roles;
  std::optional<Pattern> ignored;
  std::vector<Pattern> primary;  // Best first.
  std::vector<TomlTable> samples;
};

}  // namespace nanwatch
