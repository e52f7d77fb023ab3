#include "detect/rules.h"

#include <algorithm>
#include <cmath>

#include "util/embedded.h"

namespace nanwatch {

std::span<const EmbeddedFile> built_in_rules();

namespace {

constexpr std::array<std::pair<std::string_view, double Rule::*>, 13> kNumbers = {{
    {"records", &Rule::records},
    {"steps", &Rule::steps},
    {"confirm_records", &Rule::confirm_records},
    {"confirm_steps", &Rule::confirm_steps},
    {"confirm_epochs", &Rule::confirm_epochs},
    {"lapse_records", &Rule::lapse_records},
    {"factor", &Rule::factor},
    {"sigmas", &Rule::sigmas},
    {"above", &Rule::above},
    {"below", &Rule::below},
    {"warn_below", &Rule::warn_below},
    {"quiet_seconds", &Rule::quiet_seconds},
    {"busy_seconds", &Rule::busy_seconds},
}};

enum class Power { kCanDiverge, kOnlyReports };

void read_response(const TomlTable& table, Power power, Rule& rule) {
  if (const auto severity = table.choice("severity", {"info", "warning", "critical", "off"})) {
    rule.enabled = *severity <= static_cast<std::size_t>(Severity::kCritical);
    if (rule.enabled) rule.severity = static_cast<Severity>(*severity);
  }
  if (!table.has("actions")) return;
  rule.alert = rule.scan = rule.stop = false;
  for (const std::string& action : table.texts("actions")) {
    const bool allowed = action == "alert" ||
                         (power == Power::kCanDiverge && (action == "scan" || action == "stop"));
    if (!allowed) {
      throw table.error(
          "actions", fmt::format("this rule has no action \"{}\"", action),
          power == Power::kCanDiverge ? "use alert, scan or stop" : "use alert, or an empty list");
    }
    (action == "alert" ? rule.alert : action == "scan" ? rule.scan : rule.stop) = true;
  }
}

void read_number(const TomlTable& table, std::string_view key, double& target) {
  target = table.number(key).value_or(target);
  if (!(target >= 0 && target < 1e15)) {
    throw table.error(key, fmt::format("'{}' is out of range", key), "use 0 or more");
  }
}

void apply(const TomlTable& file, const TomlTable& defaults, Rules& rules) {
  for (std::size_t id = 0; id < kRuleNames.size(); ++id) {
    const auto table = file.table(kRuleNames[id]);
    if (!table) continue;
    Rule& rule = rules.built_in[id];
    rule.name = kRuleNames[id];
    const bool diverges = id <= static_cast<std::size_t>(RuleId::kTrainerMessage);
    read_response(*table, diverges ? Power::kCanDiverge : Power::kOnlyReports, rule);
    const TomlTable known = *defaults.table(kRuleNames[id]);
    for (const auto& [key, member] : kNumbers) {
      if (known.has(key)) read_number(*table, key, rule.*member);
    }
    table->reject_unknown_keys();
  }
}

Rule read_own_rule(const TomlTable& table, const Rules& rules) {
  Rule rule{.name = table.required_text("name"), .alert = true};
  if (rules.find(rule.name) != nullptr) {
    throw table.error("name", "another rule has this name", "choose a different one");
  }
  read_response(table, Power::kOnlyReports, rule);
  return rule;
}

void read_own_rules(const TomlTable& file, Rules& rules) {
  for (const TomlTable& table : file.tables("threshold")) {
    Threshold threshold{read_own_rule(table, rules),
                        Pattern(table.required_text("metric"), table, "metric"),
                        table.number("above"), table.number("below")};
    read_number(table, "records", threshold.rule.records);
    table.reject_unknown_keys();
    if (!threshold.above && !threshold.below) {
      throw table.error("", "the threshold has no bound", "add above = N or below = N");
    }
    rules.thresholds.push_back(std::move(threshold));
  }
  for (const TomlTable& table : file.tables("message")) {
    Rule rule = read_own_rule(table, rules);
    (void)table.has("pattern");  // Both are read by own_messages().
    (void)table.has("summary");
    table.reject_unknown_keys();
    rules.messages.push_back(std::move(rule));
  }
}

std::vector<MessageRule> own_messages(const std::optional<TomlTable>& file) {
  std::vector<MessageRule> messages;
  for (const TomlTable& table : file ? file->tables("message") : std::vector<TomlTable>()) {
    messages.push_back({.kind = MessageKind::kWarning,
                        .name = table.required_text("name"),
                        .pattern = Pattern(table.required_text("pattern"), table, "pattern"),
                        .summary = table.text("summary").value_or("")});
    if (messages.back().pattern.found_in("")) {
      throw table.error("pattern", "the pattern matches an empty line", "require some text in it");
    }
  }
  return messages;
}

}  // namespace

const Rule* Rules::find(std::string_view name) const {
  for (const Rule& rule : built_in) {
    if (rule.name == name) return &rule;
  }
  for (const Threshold& threshold : thresholds) {
    if (threshold.rule.name == name) return &threshold.rule;
  }
  const auto message = std::ranges::find(messages, name, &Rule::name);
  return message == messages.end() ? nullptr : &*message;
}

ParsersAndRules::ParsersAndRules(const Options& options)
    : user_rules_(options.rules_file.empty() ? std::nullopt
                                             : std::optional(TomlTable::load(options.rules_file))),
      catalog_({options.parser_folders, options.format, own_messages(user_rules_)}) {
  const TomlTable defaults = TomlTable::parse(built_in_rules()[0].text, "rules/default.toml");
  Rules base;
  apply(defaults, defaults, base);
  if (user_rules_) read_own_rules(*user_rules_, base);

  const auto add = [&](const Format* format) {
    Rules& rules = rules_[format] = base;
    if (format != nullptr && format->fallback) {
      // What the fallback parser reads is a guess, and a guess must not cost a job.
      for (Rule& rule : rules.built_in) rule.stop = false;
    }
    if (format != nullptr && format->rule_overrides) {
      apply(*format->rule_overrides, defaults, rules);
      format->rule_overrides->reject_unknown_keys();
    }
    if (user_rules_) {
      apply(*user_rules_, defaults, rules);
      user_rules_->reject_unknown_keys();
    }
  };
  add(nullptr);
  for (const Format& format : catalog_.formats()) add(&format);
}

}  // namespace nanwatch
