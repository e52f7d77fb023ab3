#pragma once

#include <boost/describe/class.hpp>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "record/decoder.h"

namespace nanwatch {

// What a column, key or tag of a metric file stands for.
struct NameMeaning {
  enum class Use { kValue, kStep, kEpoch, kRank, kClosing, kIgnored };

  [[nodiscard]] bool is_counter() const { return use == Use::kStep || use == Use::kEpoch; }
  [[nodiscard]] bool is_any_loss() const {
    return role == Role::kLoss || role == Role::kRunningMean;
  }

  std::string name;  // To store it under.
  Use use = Use::kValue;
  Role role = Role::kOther;
  bool validation = false;
  std::size_t preference = 0;  // Among losses, or among steps: the lowest is taken.
};

// Makes records of values that come one or a few at a time, each with its step.
//
// Values of one step that follow each other are one record. Names need not share an axis, so only
// the steps of the leading loss are training records; the rest are stored beside them. Another loss
// takes the lead when it has a better name, is not finite, or goes on alone.
class StepGatherer {
 public:
  using NameId = std::uint32_t;

  struct Place {
    Position position;
    std::optional<Rank> rank;
    std::optional<LogTime> time;
    std::int64_t line = 0;
  };

  // One cell of a row. An empty one is a null, or a blank.
  struct Cell {
    NameId name = 0;
    std::optional<double> value;
  };

  struct State {
    std::vector<std::string> names;    // By NameId.
    std::vector<std::int64_t> filled;  // Rows in a row that had each; a gap sets it below 0.
    Place place;                       // These five are the step that is being gathered.
    std::vector<NameId> held;
    std::vector<double> values;
    std::string text;
    bool may_be_cut = false;
    std::optional<NameId> lead;
    Position lead_position;
    bool lead_is_bad = false;
    std::int64_t steps_without_lead = 0;
    std::optional<std::int64_t> closing_step;
    std::int64_t over_limit = 0;  // Values lost to the limits on names.
  };

  struct File {
    const Source* source = nullptr;
    std::optional<Rank> rank;
    bool is_one_launch = false;  // Each launch opens a file of its own.
    std::function<NameMeaning(std::string_view)> meaning_of;
  };

  StepGatherer(File file, LayoutTable& layouts, State state);

  // Empty, and counted, once the file has too many names.
  [[nodiscard]] std::optional<NameId> id_of(std::string_view name);
  [[nodiscard]] const NameMeaning& meaning(NameId name) const { return names_[name].meaning; }

  void add(const Place& place, NameId name, double value, RecordSink& sink);
  // The row's own cells give its position. An empty loss is NaN where the rows before all had one.
  void add_row(std::span<const Cell> cells, std::int64_t line, std::string_view text, bool whole,
               RecordSink& sink);
  // Delivers the step that is being gathered.
  void flush(RecordSink& sink);
  // Warns that the record at `line` was passed over.
  void report_damage(std::int64_t line, std::string_view problem, RecordSink& sink) const;

  [[nodiscard]] bool holding() const { return !state_.held.empty(); }
  [[nodiscard]] const State& state() const { return state_; }

  static constexpr std::string_view kDamageRule = "damaged_record";

 private:
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;  // NOLINT(readability-identifier-naming): the standard's name.
  };
  struct Name {
    NameMeaning meaning;
    bool held = false;
  };

  void learn(std::string_view name);
  [[nodiscard]] Place place_of(std::span<const Cell> cells) const;
  [[nodiscard]] bool blanks_are_nan(std::span<const Cell> cells, const Place& place) const;
  [[nodiscard]] bool is_training_step();
  void deliver(RecordKind kind, bool validation, RecordSink& sink);
  [[nodiscard]] const Layout* layout_of(RecordKind kind);

  File file_;
  LayoutTable& layouts_;
  State state_;
  std::vector<Name> names_;
  std::unordered_map<std::string, NameId, TextHash, std::equal_to<>> ids_;
  NameId last_asked_ = 0;
  std::map<std::vector<NameId>, const Layout*> known_layouts_;  // By names, then kind and lead.
  std::vector<NameId> record_names_;
  std::vector<double> record_values_;
};
BOOST_DESCRIBE_STRUCT(StepGatherer::Place, (), (position, rank, time, line))
BOOST_DESCRIBE_STRUCT(StepGatherer::State, (),
                      (names, filled, place, held, values, text, may_be_cut, lead, lead_position,
                       lead_is_bad, steps_without_lead, closing_step, over_limit))

}  // namespace nanwatch
