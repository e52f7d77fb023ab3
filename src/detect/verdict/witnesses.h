#pragma once

#include <span>
#include <vector>

#include "detect/verdict/judge.h"

// A run's console and its metric files tell the same story, in numbers that cannot be matched one
// by one: a float32 never equals printed digits. So each is judged alone, and one verdict leads.
namespace nanwatch {

// A run's logs, by who wrote them.
struct Witnesses {
  Witnesses(std::span<const LogView> logs, const RuleBook& rule_book);

  std::vector<LogView> console;
  // A list for each kind of metric file, without files that a later copy repeats.
  std::vector<std::vector<LogView>> metric_files;
  std::vector<LogView> probe;
};

// The judgement from one witness.
struct Testimony {
  // `logs` are those whose records were judged.
  Testimony(Judgement of, std::span<const LogView> logs);

  Judgement judgement;
  std::optional<WallTime> written;        // When a file of its latest attempt last changed.
  std::optional<WallTime> watched_since;  // The start of a daemon that saw all of that attempt.
};

// The console's judgement, with the steps that it lacks. A metric file's takes its place where the
// console has no records, is of a much older launch, or misses trouble that the file shows.
[[nodiscard]] Judgement reconcile(Testimony console, std::vector<Testimony> metric_files);

}  // namespace nanwatch
