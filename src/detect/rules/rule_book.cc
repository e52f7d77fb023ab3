#include "detect/rules/rule_book.h"

#include <algorithm>

#include "detect/rules/list.h"
#include "detect/rules/nan_onset.h"
#include "util/embedded.h"

namespace nanwatch {

std::span<const EmbeddedFile> built_in_rules();

namespace {

void configure_from(const TomlTable& file, Rules& rules) {
  for (const auto& rule : rules.all) {
    if (const auto table = file.table(rule->name)) rule->configure(*table);
  }
}

void add_own_rule(std::unique_ptr<Rule> rule, const TomlTable& table, Rules& rules) {
  if (rules.find(rule->name) != nullptr) {
    throw table.error("name", "another rule has this name", "choose a different one");
  }
  rule->alert = true;
  rule->configure(table);
  rules.all.push_back(std::move(rule));
}

void add_own_rules(const TomlTable& file, const RuleBook::CompileFilter& compile, Rules& rules) {
  for (const TomlTable& table : file.tables("threshold")) {
    const std::string name = table.required_text("name");
    add_own_rule(std::make_unique<Threshold>(name, compile(table, "metric")), table, rules);
  }
  for (const TomlTable& table : file.tables("message")) {
    (void)table.has("pattern");  // Both are for the decoder, which turns matches into events.
    (void)table.has("summary");
    add_own_rule(std::make_unique<Rule>(table.required_text("name")), table, rules);
  }
}

void sort_by_interface(Rules& rules) {
  rules.tracks = {""};
  for (const auto& rule : rules.all) {
    const auto* symptom = dynamic_cast<const SymptomRule*>(rule.get());
    if (symptom != nullptr && symptom->nature.own_track) rules.tracks.push_back(symptom->track);
    if (!rule->enabled) continue;
    if (symptom != nullptr) (rule->critical() ? rules.diverging : rules.demoted).push_back(symptom);
    if (const auto* threshold = dynamic_cast<const Threshold*>(rule.get()))
      rules.thresholds.push_back(threshold);
    if (const auto* judges = dynamic_cast<const JudgesAttempts*>(rule.get()))
      rules.of_attempts.push_back(judges);
  }
}

}  // namespace

std::size_t Rules::priority(std::string_view name) const {
  return std::ranges::find(all, name, &Rule::name) - all.begin();
}

const Rule* Rules::find(std::string_view name) const {
  const std::size_t index = priority(name);
  return index < all.size() ? all[index].get() : nullptr;
}

const SymptomRule* Rules::symptom_rule(std::string_view name) const {
  return dynamic_cast<const SymptomRule*>(find(name));
}

const TrainerMessage& Rules::trainer_message() const {
  return dynamic_cast<const TrainerMessage&>(*find(TrainerMessage::kName));
}

RuleBook::RuleBook(std::span<const Source* const> sources,
                   const std::optional<TomlTable>& user_file, const CompileFilter& compile) {
  const TomlTable defaults = TomlTable::parse(built_in_rules()[0].text, "rules/default.toml");
  const auto add = [&](const Source* source) {
    Rules& rules = rules_[source] = {.all = make_built_in_rules()};
    configure_from(defaults, rules);
    defaults.reject_unknown_keys();
    if (source != nullptr && source->guessed) {
      // A guess must not cost a job, so only the plainest sign of all may stop one.
      for (const auto& rule : rules.all)
        rule->stop = rule->stop_needs_plain_loss = rule->name == NanOnset::kName;
    }
    if (source != nullptr && source->rule_overrides) {
      configure_from(*source->rule_overrides, rules);
      source->rule_overrides->reject_unknown_keys();
    }
    if (user_file) {
      configure_from(*user_file, rules);
      add_own_rules(*user_file, compile, rules);
      user_file->reject_unknown_keys();
    }
    sort_by_interface(rules);
  };
  add(nullptr);
  for (const Source* source : sources) {
    sources_.emplace(source->name, source);
    add(source);
  }
}

const Source* RuleBook::source(std::string_view name) const {
  const auto found = sources_.find(name);
  return found == sources_.end() ? nullptr : found->second;
}

}  // namespace nanwatch
