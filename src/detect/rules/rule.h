#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "detect/rules/rule_states.h"
#include "detect/rules/sample.h"
#include "model/verdict.h"
#include "record/event.h"
#include "util/toml_table.h"

// A rule is one class in one file. It derives from Rule or SymptomRule, and adds WarnsOfRecords or
// JudgesAttempts (attempt_rule.h) if it does those too. Rules are shared between threads: what one
// has to remember goes into RuleStates. docs/rules.md states each condition.
namespace nanwatch {

// One table of rules/default.toml.
class Rule {
 public:
  explicit Rule(std::string_view rule_name) : name(rule_name) {}
  virtual ~Rule() = default;

  // Takes the keys that `table` has, and leaves the others as they are. Throws for a wrong one.
  void configure(const TomlTable& table);

  [[nodiscard]] bool critical() const { return enabled && severity == Severity::kCritical; }

  std::string name;
  bool enabled = true;
  Severity severity = Severity::kWarning;
  bool alert = false;
  bool scan = false;
  bool stop = false;
  bool stop_needs_plain_loss = false;  // One that is named as the only loss is, and was finite.
  // A warning that leads into an onset rules out later checkpoints. With this, so does a clue.
  bool clues_doom_checkpoints = false;

 protected:
  static void read_number(const TomlTable& table, std::string_view key, double& target);

 private:
  virtual void read_settings(const TomlTable& /*table*/) {}
  // Only such a rule may have the actions "scan" and "stop".
  [[nodiscard]] virtual bool can_diverge() const { return false; }
};

// What a rule sees wrong in one record.
struct Symptom {
  std::optional<std::size_t> metric;  // Index in the record's layout.
};

// Where a worker's segment goes on from its earlier ones, as after a rotation.
struct Continuation {
  const Levels& earlier;
  Position last_earlier;
  const Episode* open = nullptr;  // On the rule's track, at the end of the earlier ones.
  const Levels& later;
  const RuleStates& later_states;
  std::int64_t later_records = 0;
  const LogPoint& first_later;  // With its loss, if it has one.
  Position last_later;
};

// A rule that can diverge a run. It only says what a record shows: the summarizer gathers symptoms
// into episodes, and fires and confirms the rule when they have lasted long enough.
class SymptomRule : public Rule {
 public:
  struct Nature {
    std::string_view text;  // "the loss is exactly 0"
    Evidence evidence = Evidence::kValue;
    bool own_track = false;       // See Episode::track.
    bool on_every_rank = false;   // It comes from an all-reduced value, so it blames no rank.
    bool covers_window = false;   // It is about all steps since the record before.
    bool is_outlier = false;      // The loss that shows it must not count as usual.
    bool warns_early = false;     // It is a precursor even before it has fired.
    std::string_view fires_with;  // Both fire at once on a record that shows that rule's too.
  };

  // What a NaN in validation proves about the loss.
  enum class Proof { kNothing, kOpenEpisode, kEveryRecord };

  SymptomRule(std::string_view rule_name, const Nature& given)
      : Rule(rule_name), nature(given), track(given.own_track ? rule_name : "") {}

  [[nodiscard]] virtual std::optional<Symptom> observe(const Sample& sample) const = 0;
  // Trouble that was over before this record, which is itself good.
  [[nodiscard]] virtual std::optional<Symptom> observe_past(const Sample& /*sample*/) const {
    return std::nullopt;
  }
  // Adds what only this rule knows to an episode that it opens.
  virtual void describe(const Sample& /*sample*/, Episode& /*episode*/) const {}
  [[nodiscard]] virtual Proof after_bad_validation(const LossLevels& /*losses*/) const {
    return Proof::kNothing;
  }

  // A segment knows nothing of the levels before it, so a rule that compares with them keeps what
  // it needs to judge the segment's start later. remember() gets each record of a segment that may
  // continue another; join() then gives the episode that the segment missed.
  virtual void remember(const Sample& /*sample*/, RuleStates& /*states*/) const {}
  [[nodiscard]] virtual std::optional<Episode> join(const Continuation& /*at*/) const {
    return std::nullopt;
  }
  // Whether the earlier levels show that an episode which this rule opened was no trouble.
  [[nodiscard]] virtual bool excuses(const Continuation& /*at*/, const Episode& /*episode*/) const {
    return false;
  }

  // One in which each of `length` records, from that at `index` on, showed the symptom.
  [[nodiscard]] Episode episode_from(const LogPoint& first, std::int64_t index, std::int64_t length,
                                     const Position& last) const;
  [[nodiscard]] bool fires_after(const Streak& streak) const;
  // Whether the rule has fired in the episode, and that has lasted long enough to act on.
  [[nodiscard]] bool confirms(const Episode& episode) const;

  const Nature nature;
  const std::string track;
  double records = 1;

 protected:
  void read_settings(const TomlTable& table) override;
  // For join(): as episode_from(), but ended if the segment goes on after it.
  [[nodiscard]] Episode missed_episode(const Continuation& at, const LogPoint& first,
                                       std::int64_t index, std::int64_t length,
                                       const Position& last) const;

 private:
  [[nodiscard]] bool can_diverge() const override { return true; }

  double steps_ = 0;
  double confirm_records_ = 0;
  double confirm_steps_ = 0;
  double confirm_epochs_ = 0;
};

struct ShownSymptom {
  const SymptomRule* rule = nullptr;
  Symptom symptom;
};
using Symptoms = std::vector<ShownSymptom>;  // Strongest first.

[[nodiscard]] inline std::optional<Symptom> symptom_if(bool shows,
                                                       const std::optional<std::size_t>& metric) {
  if (shows) [[unlikely]]
    return Symptom{metric};
  return std::nullopt;
}

// Something to report about one record or event. It is counted like an event of its name.
struct Warning {
  std::string_view name;
  EventKind kind = EventKind::kWarning;
  LogPoint point;
  std::string summary;
  bool in_validation = false;  // It is a NaN there.
  bool of_any_source = false;  // It holds whichever source the run turns out to have.
};

// "loss=12.5 at step 70" and then `detail`.
[[nodiscard]] Warning warning_about(const Sample& sample, std::size_t metric, std::string_view name,
                                    EventKind kind, std::string_view detail);

// For a rule that reports single records or events.
class WarnsOfRecords {
 public:
  virtual ~WarnsOfRecords() = default;

  // Gets each training record, before the levels take it in.
  virtual void warn(const Sample& sample, RuleStates& states,
                    std::vector<Warning>& warnings) const = 0;
  // Validation records, and summaries of steps that were judged one by one.
  virtual void warn_of_side_record(const Sample& /*sample*/, RuleStates& /*states*/,
                                   std::vector<Warning>& /*warnings*/) const {}
  virtual void warn_of_event(const Event& /*event*/, const Levels& /*levels*/,
                             std::vector<Warning>& /*warnings*/) const {}
};

}  // namespace nanwatch
