#include "decode/text/record_reader.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <limits>

#include "decode/text/numbers.h"
#include "util/short_text.h"

namespace nanwatch {
namespace {

constexpr std::size_t kShapesPerRule = 6;
constexpr std::size_t kRememberedNames = 4096;
constexpr double kLargestCounter = 1e15;

bool names(const std::optional<Pattern>& key, std::string_view name) {
  return key && key->matches_all_of(name);
}

// A fallback's patterns let almost any line through, so a record has to show a loss and a position.
bool is_noise(const RecordRule& rule, const Layout& layout, const Position& position) {
  if (layout.kind == RecordKind::kValidation) {
    return !layout.first(Role::kLoss) && !layout.first(Role::kValidation);
  }
  if (rule.step_from_bar || rule.repeated) return !layout.primary;
  if (rule.pattern.has(Group::kEpoch) && !rule.pattern.has(Group::kStep))
    return !layout.primary || !position.known();
  return !layout.primary || !(layout.kind == RecordKind::kTrain ? position.step.has_value()
                                                                : position.epoch.has_value());
}

std::optional<double> plausible_counter(std::optional<double> value) {
  return value && *value >= 0 && *value < kLargestCounter ? value : std::nullopt;
}

std::string with_values_as_zero(std::string_view body, const std::vector<Pair>& pairs) {
  std::string text;
  std::size_t at = 0;
  for (const Pair& pair : pairs) {
    text.append(body, at, pair.begin - at) += '0';
    at = pair.end;
  }
  return text.append(body, at);
}

// The K of "step:2K".
double multiplier_at(std::string_view text) {
  if (text.empty() || (text.size() > 1 && std::isalpha(static_cast<unsigned char>(text[1])) != 0))
    return 1;
  if (text[0] == 'K' || text[0] == 'k') return 1e3;
  return text[0] == 'M' ? 1e6 : 1;
}

void choose_leading_metrics(const Format& format, const RecordRule& rule, Layout& layout) {
  const auto find = [&](const auto& wanted) -> std::optional<std::size_t> {
    const auto found = std::ranges::find_if(layout.metrics, wanted);
    if (found == layout.metrics.end()) return std::nullopt;
    return found - layout.metrics.begin();
  };
  for (const Pattern& pattern : format.primary) {
    layout.primary = find([&](const Metric& metric) {
      return metric.role == Role::kLoss && pattern.matches_all_of(metric.name);
    });
    if (layout.primary) break;
  }
  if (!layout.primary) {
    layout.primary = find([](const Metric& metric) { return metric.role == Role::kLoss; });
  }
  if (!layout.primary && format.guessed && layout.kind != RecordKind::kValidation) {
    // In a home-made loop, a "running_loss" that stands alone is all there is to judge by.
    layout.primary = find([](const Metric& metric) { return metric.role == Role::kRunningMean; });
    if (layout.primary) layout.metrics[*layout.primary].role = Role::kLoss;
  }
  if (!layout.primary) {
    layout.primary = find([&](const Metric& metric) { return names(rule.loss_key, metric.name); });
    if (layout.primary) layout.metrics[*layout.primary].role = Role::kLoss;
  }
  layout.decaying =
      find([&](const Metric& metric) { return metric.name == format.decaying_metric; });
  const auto validation =
      find([](const Metric& metric) { return metric.role == Role::kValidation; });
  if (format.guessed && !layout.primary && validation) layout.kind = RecordKind::kValidation;
}

}  // namespace

std::vector<RecordReader::Shape>& RecordReader::shapes_of(const RecordRule& rule) {
  const auto found = std::ranges::find(shapes_, &rule, &RuleShapes::first);
  return (found != shapes_.end() ? *found : shapes_.emplace_back(&rule, 0)).second;
}

bool RecordReader::read_familiar(const Catalog::Entry& entry, const Match& head,
                                 std::string_view body, Result& result) {
  std::vector<Shape>& shapes = shapes_of(*entry.record);
  for (auto shape = shapes.begin(); shape != shapes.end(); ++shape) {
    if (!follow(*shape, entry, head, body, result)) continue;
    if (shape != shapes.begin()) std::rotate(shapes.begin(), shape, shape + 1);
    return true;
  }
  return false;
}

bool RecordReader::read(const Catalog::Entry& entry, const Match& head, std::string_view body,
                        Result& result) {
  if (read_familiar(entry, head, body, result)) return true;
  if (!entry.record->admits(body)) return false;
  Shape shape = learn(entry, head, body);
  if (shape.layout == nullptr || !follow(shape, entry, head, body, result)) return false;
  std::vector<Shape>& shapes = shapes_of(*entry.record);
  if (shapes.size() == kShapesPerRule) shapes.pop_back();
  shapes.insert(shapes.begin(), std::move(shape));
  return true;
}

bool RecordReader::follow(const Shape& shape, const Catalog::Entry& entry, const Match& head,
                          std::string_view body, Result& result) {
  result.values.resize(shape.layout->metrics.size(), boost::container::default_init);
  double* next_value = result.values.data();
  result.validation_values.clear();
  for (const auto& [name, index] : entry.record->captured_metrics) {
    const auto value = value_of(head.capture(index));
    const bool expected = std::ranges::find(shape.captures, index) != shape.captures.end();
    if (expected && !value) return false;
    if (!expected && value && !shape.over_limit && role_of(*entry.format, name)) return false;
    if (expected) *next_value++ = *value;
  }
  Position position{plausible_counter(value_of(head[Group::kEpoch])),
                    counter_of(head[Group::kStep])};
  result.rank = counter_of(head[Group::kRank]);
  const bool thousands = entry.record->syntax.thousands;
  for (const ValueSlot& slot : shape.slots) {
    if (!opens_with(body, slot.before)) return false;
    body.remove_prefix(slot.before.size());
    if (slot.use >= Use::kNull) {
      if (slot.use == Use::kNull) *next_value++ = std::numeric_limits<double>::quiet_NaN();
      continue;
    }
    while (!body.empty() && body.front() == ' ') body.remove_prefix(1);
    double value = 0;
    std::size_t length = read_short_decimal(body, value);
    if (length == 0) length = read_value(body, thousands, value);
    if (length == 0) return false;
    body.remove_prefix(length);
    if (slot.use == Use::kMetric) {
      *next_value++ = value;
    } else if (slot.use == Use::kValidation) {
      result.validation_values.push_back(value);
    } else if (slot.use != Use::kDrop && plausible_counter(value)) {
      if (slot.use == Use::kEpoch) position.epoch = value;
      if (slot.use == Use::kStep)
        position.step = std::llround(std::min(value * shape.step_unit, kLargestCounter));
      if (slot.use == Use::kRank) result.rank = std::llround(value);
    }
  }
  if (!same_text(body, shape.tail)) return false;
  if (entry.format->guessed && is_noise(*entry.record, *shape.layout, position)) return false;
  result.world = counter_of(head[Group::kWorld]);
  result.time = head[Group::kTime].empty() ? std::nullopt : parse_log_time(head[Group::kTime]);
  result.record.source = entry.format;
  result.record.may_be_cut = result.record.step_from_bar = false;
  result.record.position = position;
  result.record.layout = shape.layout;
  result.record.values = {result.values.data(), result.values.size()};
  result.record.cut = !shape.complete;
  result.validation = shape.validation;
  result.over_limit = shape.over_limit;
  result.null_loss = shape.null_loss;
  result.holds_tag = shape.holds_tag;
  return true;
}

RecordReader::Shape RecordReader::learn(const Catalog::Entry& entry, const Match& head,
                                        std::string_view body) {
  const RecordRule& rule = *entry.record;
  const std::vector<Pair> pairs = scan_pairs(body, rule.syntax);
  // A shape stands for every spelling of its values, so the one that came first must not matter.
  Shape shape{.complete = !rule.complete || rule.complete->found_in(body) ||
                          rule.complete->found_in(with_values_as_zero(body, pairs))};
  shape.holds_tag = std::ranges::any_of(catalog_.prefixes(), [&](const PrefixRule* prefix) {
    return prefix->splits && prefix->pattern.found_in(body);
  });
  Layout layout{.kind = rule.kind};
  Layout validation{.kind = RecordKind::kValidation};
  const auto add_metric = [&](const std::string& name) {
    const bool repeats =
        std::ranges::find(layout.metrics, name, &Metric::name) != layout.metrics.end();
    const auto role = name.empty() || repeats ? std::nullopt : role_of(*entry.format, name);
    if (role) layout.metrics.push_back({name, *role});
    return role.has_value();
  };
  for (const auto& [name, index] : rule.captured_metrics) {
    if (value_of(head.capture(index)) && add_metric(name)) shape.captures.push_back(index);
  }

  const auto taken = [&](Use use) {
    return std::ranges::find(shape.slots, use, &ValueSlot::use) != shape.slots.end();
  };
  const Pair* null_loss = find_null_loss(entry, pairs, body);
  shape.null_loss = null_loss != nullptr;
  std::size_t at = 0;
  for (const Pair& pair : pairs) {
    if (&pair == null_loss && add_metric(pair.name)) {
      shape.slots.push_back({std::string(body.substr(at, pair.end - at)), Use::kNull});
      at = pair.end;
    }
    if (pair.is_null) continue;
    std::string_view before = body.substr(at, pair.begin - at);
    while (before.ends_with("  ")) before.remove_suffix(1);  // Padding varies with the value.
    Use use = Use::kDrop;
    if (names(rule.step_key, pair.name) && !taken(Use::kStep)) {
      use = Use::kStep;
      shape.step_unit = multiplier_at(body.substr(pair.end));
    } else if (names(rule.epoch_key, pair.name) && !taken(Use::kEpoch)) {
      use = Use::kEpoch;
    } else if (names(rule.rank_key, pair.name) && !taken(Use::kRank)) {
      use = Use::kRank;
    } else if (rule.repeats_validation && role_of(*entry.format, pair.name) == Role::kValidation &&
               std::ranges::count(validation.metrics, pair.name, &Metric::name) == 0) {
      validation.metrics.push_back({pair.name, Role::kValidation});
      use = Use::kValidation;
    } else if (add_metric(pair.name)) {
      use = Use::kMetric;
    }
    shape.slots.push_back({std::string(before), use});
    at = pair.end;
  }
  shape.tail = body.substr(at);
  shape.over_limit = pairs.size() == kMaxPairs;

  choose_leading_metrics(*entry.format, rule, layout);
  // Noise must not use up the table of layouts.
  const bool judged = layout.primary || std::ranges::find(layout.metrics, Role::kValidation,
                                                          &Metric::role) != layout.metrics.end();
  const bool placed = layout.kind == RecordKind::kValidation || taken(Use::kStep) ||
                      taken(Use::kEpoch) || rule.pattern.has(Group::kStep) ||
                      rule.pattern.has(Group::kEpoch) || rule.step_from_bar || rule.repeated;
  const bool empty = layout.metrics.empty() && validation.metrics.empty();
  if ((entry.format->guessed && !(judged && placed)) || (empty && shape.complete)) return shape;
  for (Metric& metric : layout.metrics) metric.name.insert(0, rule.name_prefix);
  if (!validation.metrics.empty())
    shape.validation = layouts_.intern(std::move(validation), LayoutTable::Room::kLimited);
  shape.layout = layouts_.intern(layout, LayoutTable::Room::kLimited);
  if (shape.layout == nullptr) reduce_to_essentials(shape, std::move(layout));
  return shape;
}

// JSON has no NaN, so writers put null. But a null beside another loss is a term that is not in
// use.
const Pair* RecordReader::find_null_loss(const Catalog::Entry& entry,
                                         const std::vector<Pair>& pairs, std::string_view body) {
  const RecordRule& rule = *entry.record;
  if (!rule.null_is_nan_unless || rule.kind == RecordKind::kValidation) return nullptr;
  const Pair* first = nullptr;
  for (const Pair& pair : pairs) {
    if (role_of(*entry.format, pair.name) != Role::kLoss) continue;
    if (!pair.is_null) return nullptr;
    if (first == nullptr) first = &pair;
  }
  return first == nullptr || rule.null_is_nan_unless->found_in(body) ? nullptr : first;
}

// With no room for more names, detection must still go on: keep the first metric of each role,
// and call it by its role. There are only so many such layouts.
void RecordReader::reduce_to_essentials(Shape& shape, Layout layout) {
  Layout reduced{.kind = layout.kind};
  std::size_t index = 0;
  const auto keep_next = [&] {
    const Role role = layout.metrics[index].role;
    const bool wanted = role == Role::kLoss ? layout.primary == index
                                            : role == Role::kGradNorm || role == Role::kLossScale;
    ++index;
    if (!wanted ||
        std::ranges::find(reduced.metrics, role, &Metric::role) != reduced.metrics.end()) {
      return false;
    }
    if (role == Role::kLoss) reduced.primary = reduced.metrics.size();
    reduced.metrics.push_back({std::string(name_of(role)), role});
    return true;
  };
  std::vector<int> captures;
  for (const int capture : shape.captures) {
    if (keep_next()) captures.push_back(capture);
  }
  shape.captures = std::move(captures);
  for (ValueSlot& slot : shape.slots) {
    if (slot.use == Use::kMetric && !keep_next()) slot.use = Use::kDrop;
    if (slot.use == Use::kNull && !keep_next()) slot.use = Use::kDropNull;
  }
  shape.over_limit = true;
  shape.layout = layouts_.intern(std::move(reduced), LayoutTable::Room::kAlways);
}

std::optional<Role> RecordReader::role_of(const Format& format, const std::string& name) {
  auto& known = roles_[&format];
  if (const auto found = known.find(name); found != known.end()) return found->second;
  if (known.size() == kRememberedNames) known.clear();
  return known[name] = format.role_of(name);
}

}  // namespace nanwatch
