#include "decode/text/found_entry.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "util/text.h"

namespace nanwatch {
namespace {

void add(FoundEntry::Fields& fields, std::string_view name, std::string_view text) {
  if (!text.empty()) fields.emplace_back(name, text);
}

template <typename Number>
void add(FoundEntry::Fields& fields, std::string_view name, const std::optional<Number>& number) {
  if (number) fields.emplace_back(name, fmt::format("{}", *number));
}

FoundEntry describe_entry(const Entry& entry, const Source& source, std::string_view is) {
  FoundEntry description{.line = entry.line, .format = source.name, .is = std::string(is)};
  auto& fields = description.fields;
  add(fields, "epoch", entry.position.epoch);
  add(fields, "step", entry.position.step);
  add(fields, "rank", entry.worker.rank);
  add(fields, "world", entry.worker.world);
  add(fields, "worker", entry.worker.rank ? "" : entry.worker.label);
  add(fields, "host", entry.worker.host);
  add(fields, "time", entry.time ? time_text(*entry.time) : "");
  return description;
}

class Collector : public LineSink {
 public:
  void on_record(const Record& record) override { found.push_back(describe(record)); }
  // Frames and nameless errors are everywhere, so only the file that reads them has to expect them.
  void on_message(const Message& message) override {
    const auto& part = message.rule->failure.traceback;
    if (message.format == tested || !part || part == TracebackPart::kStart)
      found.push_back(describe(message));
  }

  const Format* tested = nullptr;

  std::vector<FoundEntry> found;
};

void compare(const TomlTable& expected, const FoundEntry::Fields& got,
             std::vector<std::string>& problems) {
  for (const std::string& key : expected.keys()) {
    if (key == "values" || key == "roles") continue;
    const auto field = std::ranges::find(got, key, &FoundEntry::Fields::value_type::first);
    const std::string actual = field == got.end() ? "none" : field->second;
    const std::string wanted = *expected.scalar(key);
    if (actual != wanted) problems.push_back(fmt::format("{} is {}, not {}", key, actual, wanted));
  }
}

std::vector<std::string> check_sample(const Catalog& catalog, const Format& format,
                                      const TomlTable& sample) {
  const std::string text = sample.required_text("text");
  const LinePrefix file = LinePrefix::of_file(catalog, sample.text("file").value_or(""));
  const std::vector<TomlTable> expected = sample.tables("expect");
  sample.reject_unknown_keys();

  LayoutTable layouts;
  ParserCaches caches(catalog, layouts);
  ParserState state;
  Collector collector;
  collector.tested = &format;
  LogParser parser(caches, file, state, collector);
  parser.feed(text + '\n');
  parser.finish();

  std::vector<std::string> problems;
  if (collector.found.size() != expected.size()) {
    std::vector<std::string> kinds;
    kinds.reserve(collector.found.size());
    for (const FoundEntry& found : collector.found) kinds.push_back(found.format + ' ' + found.is);
    return {fmt::format("it gives [{}], but {} expected", fmt::join(kinds, ", "), expected.size())};
  }
  for (std::size_t index = 0; index < expected.size(); ++index) {
    FoundEntry& found = collector.found[index];
    if (!found.values.empty() && !format.is_common() && found.format != format.name) {
      problems.push_back(fmt::format("the parser {} takes it", found.format));
    }
    found.fields.emplace_back("is", found.is);
    found.fields.emplace_back("line", std::to_string(found.line));
    compare(expected[index], found.fields, problems);
    if (const auto values = expected[index].table("values"))
      compare(*values, found.values, problems);
    if (const auto roles = expected[index].table("roles")) compare(*roles, found.roles, problems);
  }
  return problems;
}

}  // namespace

FoundEntry describe(const Record& record) {
  FoundEntry description = describe_entry(record, *record.source, name_of(record.layout->kind));
  for (std::size_t index = 0; index < record.values.size(); ++index) {
    const Metric& metric = record.layout->metrics[index];
    add(description.values, metric.name, number_text(record.values[index]));
    add(description.roles, metric.name, name_of(metric.role));
  }
  if (record.layout->primary) {
    add(description.fields, "primary", record.layout->metrics[*record.layout->primary].name);
  }
  return description;
}

FoundEntry describe(const Message& message) {
  const MessageRule& rule = *message.rule;
  FoundEntry description = describe_entry(message, *message.format, name_of(rule.kind));
  if (rule.name != description.is) add(description.fields, "name", rule.name);
  if (const auto& sign = rule.failure.sign) {
    if (sign->role != FailureRole::kPlace) add(description.fields, "failure", name_of(sign->kind));
    add(description.fields, "role", name_of(sign->role));
    add(description.fields, "raised",
        message.raised == Raised::kUnknown ? "" : name_of(message.raised));
    add(description.fields, "named_rank", message.named.rank);
    add(description.fields, "named_host", message.named.host);
  } else {
    add(description.fields, "named_rank", (*message.match)[Group::kRank]);
    add(description.fields, "named_host", (*message.match)[Group::kHost]);
  }
  for (const Group group :
       {Group::kTotal, Group::kPath, Group::kTensor, Group::kMetric, Group::kValue,
        Group::kLossScale, Group::kInterval, Group::kDirectory, Group::kRanks, Group::kEnqueued}) {
    add(description.fields, name_of(group), (*message.match)[group]);
  }
  return description;
}

std::vector<std::string> run_samples(const Catalog& catalog, const Format& format) {
  std::vector<std::string> failures;
  for (const TomlTable& sample : format.samples) {
    const auto problems = check_sample(catalog, format, sample);
    if (problems.empty()) continue;
    failures.push_back(fmt::format("{}: {}", sample.where("text"), fmt::join(problems, "; ")));
  }
  return failures;
}

}  // namespace nanwatch
