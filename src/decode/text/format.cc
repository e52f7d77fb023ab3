#include "decode/text/format.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace nanwatch {
namespace {

using Names = std::vector<std::string_view>;

const Names kPrefixGroups = {"time",    "rank",    "world", "local", "host",        "worker",
                             "channel", "partial", "json",  "rest",  "maybe_global"};
const Names kFileGroups = {"rank", "world", "local", "host", "worker"};
const Names kRecordGroups = {"time", "rank", "world", "epoch", "step", "rest", "steps_in_epoch"};
const Names kMessageGroups = {"time",  "rank",       "world",    "host",      "worker", "rest",
                              "epoch", "step",       "total",    "path",      "tensor", "metric",
                              "value", "loss_scale", "interval", "directory", "local",  "ranks",
                              "group", "enqueued",   "completed"};
const Names kRemarkNames = {"value",       "missing_loss", "zero_loss",   "loss_scale",
                            "explosion",   "message",      "frozen_loss", "skipped_updates",
                            "finite_mean", "running_mean", "grad_norm"};

bool is_among(const Names& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

Pattern pattern_of(const TomlTable& table) {
  Pattern pattern(table.required_text("pattern"), table, "pattern");
  // This compiles it. The tests check the built-in ones.
  if (!table.is_built_in() && pattern.found_in("")) {
    throw table.error("pattern", "the pattern matches an empty line", "require some text in it");
  }
  return pattern;
}

Pattern pattern_of(const TomlTable& table, const Names& groups) {
  Pattern pattern = pattern_of(table);
  if (table.is_built_in()) return pattern;
  for (const auto& [name, index] : pattern.names()) {
    if (is_among(groups, name)) continue;
    throw table.error("pattern", fmt::format("a group named '{}' means nothing here", name),
                      fmt::format("use one of {}", fmt::join(groups, ", ")));
  }
  return pattern;
}

std::vector<Pattern> each_of(const TomlTable& table, std::string_view key) {
  std::vector<Pattern> patterns;
  for (const std::string& text : table.texts(key)) patterns.emplace_back(text, table, key);
  return patterns;
}

void read_flag(const TomlTable& table, std::string_view key, bool& flag) {
  flag = table.boolean(key).value_or(flag);
}

PairSyntax read_syntax(const TomlTable& owner, PairSyntax syntax) {
  const auto table = owner.table("pairs");
  if (!table) return syntax;
  if (table->has("separators")) syntax.separators = table->texts("separators");
  if (std::ranges::find(syntax.separators, "") != syntax.separators.end()) {
    throw table->error("separators", "a separator is empty", "write separators = [] for none");
  }
  if (table->has("fillers")) syntax.fillers = table->texts("fillers");
  if (table->has("nests")) syntax.nests = table->texts("nests");
  syntax.assign = table->text("assign").value_or(syntax.assign);
  read_flag(*table, "value_first", syntax.value_first);
  read_flag(*table, "one_per_field", syntax.one_per_field);
  read_flag(*table, "brackets", syntax.brackets);
  read_flag(*table, "labels", syntax.labels);
  read_flag(*table, "thousands", syntax.thousands);
  table->reject_unknown_keys();
  return syntax;
}

PrefixRule read_prefix(const TomlTable& table, bool own) {
  PrefixRule rule{.name = table.text("name").value_or("logger"),
                  .pattern = pattern_of(table, kPrefixGroups),
                  .unless = Pattern::any_of(table, "unless"),
                  .own = own};
  read_flag(table, "own", rule.own);
  read_flag(table, "anywhere", rule.anywhere);
  read_flag(table, "ambiguous", rule.ambiguous);
  read_flag(table, "splits", rule.splits);
  read_flag(table, "tears", rule.tears);
  read_flag(table, "uncaught", rule.uncaught);
  table.reject_unknown_keys();
  return rule;
}

RecordRule read_record(const TomlTable& table, const PairSyntax& syntax,
                       const std::optional<TomlTable>& defaults) {
  const auto own_or_default = [&](std::string_view key) {
    auto fallback = defaults ? Pattern::any_of(*defaults, key) : std::nullopt;
    return table.has(key) ? Pattern::any_of(table, key) : fallback;
  };
  const auto kind = table.choice("kind", names_of<RecordKind>());
  RecordRule rule{.kind = static_cast<RecordKind>(kind.value_or(0)),
                  .pattern = pattern_of(table),
                  .syntax = read_syntax(table, syntax),
                  .step_key = own_or_default("step_key"),
                  .epoch_key = own_or_default("epoch_key"),
                  .rank_key = own_or_default("rank_key"),
                  .loss_key = Pattern::any_of(table, "loss_key"),
                  .required = each_of(table, "requires"),
                  .unless = own_or_default("unless"),
                  .complete = Pattern::any_of(table, "complete"),
                  .continued_by = Pattern::any_of(table, "continued_by"),
                  .block = Pattern::any_of(table, "block"),
                  .null_is_nan_unless = own_or_default("null_is_nan_unless")};
  rule.syntax.nulls = rule.null_is_nan_unless.has_value();
  read_flag(table, "step_from_bar", rule.step_from_bar);
  read_flag(table, "redrawn", rule.redrawn);
  read_flag(table, "repeated", rule.repeated);
  read_flag(table, "repeats_validation", rule.repeats_validation);
  rule.name_prefix = table.text("name_prefix").value_or("");
  table.reject_unknown_keys();
  for (const auto& [name, index] : rule.pattern.names()) {
    if (!is_among(kRecordGroups, name)) rule.captured_metrics.emplace_back(name, index);
  }
  // Ranks are compared by position. Arrival time cannot stand in: launchers buffer output.
  const bool placed = rule.pattern.has(Group::kStep) || rule.pattern.has(Group::kEpoch) ||
                      rule.step_key || rule.epoch_key || rule.step_from_bar || rule.repeated;
  if (rule.kind == RecordKind::kTrain && !placed) {
    throw table.error("pattern", "the pattern has no group named 'step'",
                      R"(capture the step, as in batch (?P<step>\d+), or set step_key)");
  }
  return rule;
}

MessageRule read_message(const TomlTable& table) {
  const auto kind = table.choice("kind", names_of<EventKind>());
  if (!kind) {
    throw table.error("kind", "the message has no kind",
                      fmt::format("add kind, one of {}", fmt::join(names_of<EventKind>(), ", ")));
  }
  MessageRule rule{.kind = static_cast<EventKind>(*kind),
                   .name = table.text("name").value_or(std::string(names_of<EventKind>()[*kind])),
                   .pattern = pattern_of(table, kMessageGroups),
                   .summary = table.text("summary").value_or(""),
                   .follows = table.text("follows").value_or("")};
  // Parser files that predate the key mark a cascade by this name.
  rule.traits = {.detail = !rule.follows.empty(), .cascade = rule.name == "peer_lost"};
  read_flag(table, "tentative", rule.traits.tentative);
  read_flag(table, "cascade", rule.traits.cascade);
  rule.failure = FailureRule(table, rule.kind, rule.traits.cascade);
  table.reject_unknown_keys();
  for (std::size_t group = 0; group < kCountOf<Group>; ++group) {
    const std::string placeholder = fmt::format("{{{}}}", names_of<Group>()[group]);
    if (rule.summary.find(placeholder) == std::string::npos) continue;
    if (rule.pattern.has(static_cast<Group>(group))) continue;
    throw table.error("summary",
                      fmt::format("the summary shows {}, which is not captured", placeholder),
                      fmt::format("add (?P<{}>...) to the pattern", names_of<Group>()[group]));
  }
  return rule;
}

std::vector<MessageRule> read_messages(const TomlTable& file) {
  std::vector<MessageRule> messages;
  for (const TomlTable& table : file.tables("message")) {
    MessageRule& rule = messages.emplace_back(read_message(table));
    if (rule.kind == EventKind::kStart) {
      const bool unique = std::ranges::count(messages, rule.name, &MessageRule::name) == 1;
      rule.start_name =
          file.required_text("name") + '/' + (unique ? rule.name : rule.pattern.text());
    }
    if (rule.follows.empty()) continue;
    if (std::ranges::find(messages, rule.follows, &MessageRule::name) != messages.end()) continue;
    throw table.error("follows",
                      fmt::format("no message is named '{}' above this one", rule.follows),
                      "give the message that it follows that name");
  }
  for (MessageRule& rule : messages) {
    for (const MessageRule& other : messages) {
      if (other.follows == rule.name) rule.followers.push_back(other.name);
    }
  }
  return messages;
}

void read_metrics(const TomlTable& table, Format& format) {
  for (std::size_t role = 0; role < kCountOf<Role>; ++role) {
    format.roles[role] = Pattern::any_of(table, names_of<Role>()[role]);
  }
  format.ignored = Pattern::any_of(table, "ignore");
  format.primary = each_of(table, "primary");
  read_flag(table, "loss_required", format.loss_required);
  read_flag(table, "loss_is_reduced", format.loss_is_reduced);
  read_flag(table, "negative_is_placeholder", format.negative_is_placeholder);
  format.unset_steps = table.integer("unset_steps").value_or(0);
  format.unset_metric = table.text("unset_metric").value_or("");
  format.decaying_metric = table.text("decaying").value_or("");
  format.decay = table.number("decay").value_or(0);
  const bool decays = format.decay > 0 && format.decay < 1;
  if (!format.decaying_metric.empty() && !decays) {
    throw table.error("decay", "'decaying' needs a decay between 0 and 1", "add decay = 0.995");
  }
  table.reject_unknown_keys();
}

std::map<std::string, std::string> read_texts(const std::optional<TomlTable>& table,
                                              const Names& keys) {
  std::map<std::string, std::string> texts;
  if (!table) return texts;
  for (const std::string_view key : keys) {
    if (auto text = table->text(key)) texts.emplace(key, std::move(*text));
  }
  table->reject_unknown_keys();
  return texts;
}

}  // namespace

bool RecordRule::admits(std::string_view body) const {
  const auto found = [&](const Pattern& each) { return each.found_in(body); };
  return std::ranges::all_of(required, found) && !(unless && found(*unless));
}

Format::Format(const TomlTable& file)
    : Source{.name = file.required_text("name"),
             .step_word = file.text("step_word").value_or("step"),
             .guessed = file.boolean("fallback").value_or(false),
             .remarks = read_texts(file.table("remarks"), kRemarkNames),
             .advice = read_texts(file.table("advice"), {"diverged", "recovered", "stalled"}),
             .rule_overrides = file.table("rules")},
      samples(file.tables("sample")) {
  if (name.empty()) throw file.error("name", "the name is empty", "name it after the trainer");
  const PairSyntax syntax = read_syntax(file, {});
  const auto defaults = file.table("every_record");
  for (const TomlTable& table : file.tables("record")) {
    records.push_back(read_record(table, syntax, defaults));
  }
  if (defaults) defaults->reject_unknown_keys();
  messages = read_messages(file);
  failure_defaults = read_failure_defaults(file);
  for (const TomlTable& table : file.tables("quote")) {
    quotes.push_back({pattern_of(table), Pattern::any_of(table, "unless")});
    table.reject_unknown_keys();
  }
  carries_on = Pattern::any_of(file, "carries_on");
  if (const auto table = guessed ? file.table("lines") : std::nullopt) {
    shapes = {.table_header = Pattern::any_of(*table, "table_header"),
              .bar_frame = Pattern::any_of(*table, "bar_frame"),
              .training_line = Pattern::any_of(*table, "training_line")};
    table->reject_unknown_keys();
  }
  for (const TomlTable& table : file.tables("prefix")) {
    prefixes.push_back(read_prefix(table, !is_common()));
  }
  for (const TomlTable& table : file.tables("file")) {
    files.push_back({pattern_of(table, kFileGroups), !is_common()});
    table.reject_unknown_keys();
  }
  if (const auto metrics = file.table("metrics")) read_metrics(*metrics, *this);
  file.reject_unknown_keys();
  if (!is_common() && !roles[static_cast<std::size_t>(Role::kLoss)]) {
    throw file.error("metrics", "no metric has the role of the loss",
                     "add a table [metrics] with loss = 'loss', a pattern for its names");
  }
}

std::optional<Role> Format::role_of(std::string_view metric) const {
  if (ignored && ignored->matches_all_of(metric)) return std::nullopt;
  for (std::size_t role = 0; role < roles.size(); ++role) {
    if (roles[role] && roles[role]->matches_all_of(metric)) return static_cast<Role>(role);
  }
  return Role::kOther;
}

}  // namespace nanwatch
