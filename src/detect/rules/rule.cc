#include "detect/rules/rule.h"

#include <fmt/core.h>

#include "util/text.h"

namespace nanwatch {

void Rule::configure(const TomlTable& table) {
  std::vector<std::string_view> choices = names_of<Severity>();
  choices.emplace_back("off");
  if (const auto chosen = table.choice("severity", choices)) {
    enabled = *chosen < kCountOf<Severity>;
    if (enabled) severity = static_cast<Severity>(*chosen);
  }
  if (table.has("actions")) alert = scan = stop = stop_needs_plain_loss = false;
  for (const std::string& action : table.texts("actions")) {
    if (action != "alert" && !(can_diverge() && (action == "scan" || action == "stop"))) {
      throw table.error("actions", fmt::format("this rule has no action \"{}\"", action),
                        can_diverge() ? "use alert, scan or stop" : "use alert, or an empty list");
    }
    (action == "alert" ? alert : action == "scan" ? scan : stop) = true;
  }
  read_settings(table);
  table.reject_unknown_keys();
}

void Rule::read_number(const TomlTable& table, std::string_view key, double& target) {
  target = table.number(key).value_or(target);
  if (!(target >= 0 && target < 1e15)) {
    throw table.error(key, fmt::format("'{}' is out of range", key), "use 0 or more");
  }
}

void SymptomRule::read_settings(const TomlTable& table) {
  read_number(table, "records", records);
  read_number(table, "steps", steps_);
  read_number(table, "confirm_records", confirm_records_);
  read_number(table, "confirm_steps", confirm_steps_);
  read_number(table, "confirm_epochs", confirm_epochs_);
}

bool SymptomRule::fires_after(const Streak& streak) const {
  return streak.records > 0 && static_cast<double>(streak.records) >= records &&
         static_cast<double>(streak.steps) >= steps_;
}

bool SymptomRule::confirms(const Episode& episode) const {
  const SymptomTally* tally = episode.tally(name);
  const auto& [from, to] = std::tie(episode.first.position.epoch, episode.last.epoch);
  return tally != nullptr && tally->fired &&
         static_cast<double>(episode.length.records) >= confirm_records_ &&
         static_cast<double>(episode.length.steps) >= confirm_steps_ &&
         (!from || !to || *to - *from >= confirm_epochs_);
}

Episode SymptomRule::episode_from(const LogPoint& first, std::int64_t index, std::int64_t length,
                                  const Position& last) const {
  const Streak streak{length,
                      1 + std::max(length - 1, steps_between(first.position, last).value_or(0))};
  return {.track = track,
          .first_rule = name,
          .first = first,
          .values = first.value ? fmt::format("{}={}", first.metric, number_text(*first.value))
                                : std::string(nature.text),
          .last = last,
          .length = streak,
          .symptoms = {{name, streak, streak, fires_after(streak)}},
          .starts_at = index};
}

Episode SymptomRule::missed_episode(const Continuation& at, const LogPoint& first,
                                    std::int64_t index, std::int64_t length,
                                    const Position& last) const {
  Episode episode = episode_from(first, index, length, last);
  if (index + length < at.later_records) episode.ended_at = index + length;
  return episode;
}

Warning warning_about(const Sample& sample, std::size_t metric, std::string_view name,
                      EventKind kind, std::string_view detail) {
  const Record& record = sample.record;
  return {name, kind, point_of(record, metric),
          fmt::format("{}={}{}{}", record.metric(metric), number_text(record.values[metric]),
                      sample.place_text(), detail)};
}

}  // namespace nanwatch
