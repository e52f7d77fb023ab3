#include "decode/metrics/metric_names.h"

#include <algorithm>
#include <map>
#include <vector>

#include "decode/text/pattern.h"
#include "util/embedded.h"
#include "util/error.h"

namespace nanwatch {

std::span<const EmbeddedFile> built_in_metric_names();

namespace {

// Patterns for whole names, best first.
class NameList {
 public:
  NameList(const TomlTable& table, std::string_view key) {
    for (const std::string& text : table.texts(key)) patterns_.emplace_back(text, table, key);
  }

  // The size of the list when none fits.
  [[nodiscard]] std::size_t place_of(std::string_view name) const {
    const auto fits = [&](const Pattern& pattern) { return pattern.matches_all_of(name); };
    return std::ranges::find_if(patterns_, fits) - patterns_.begin();
  }
  [[nodiscard]] bool has(std::string_view name) const { return place_of(name) < patterns_.size(); }

 private:
  std::vector<Pattern> patterns_;
};

std::map<std::string, std::string> texts_by_key(const TomlTable& table) {
  std::map<std::string, std::string> texts;
  for (const std::string& key : table.keys()) texts[key] = table.required_text(key);
  return texts;
}

}  // namespace

struct MetricNames::Data {
  struct Kind {
    Source source;
    NameList files;
  };

  Data() {
    for (const TomlTable& kind : file.tables("kind")) {
      const std::string name = kind.required_text("name");
      // Roles are guessed from names.
      Source source{.name = name,
                    .guessed = true,
                    .buffered = true,
                    .whole_history = kind.boolean("whole_history").value_or(false),
                    .remarks = texts_by_key(file.table("remarks").value()),
                    .advice = texts_by_key(file.table("advice").value())};
      kinds.emplace(name, Kind{std::move(source), {kind, "file"}});
    }
  }

  [[nodiscard]] const Kind& kind_named(std::string_view name) const {
    const auto found = kinds.find(name);
    if (found == kinds.end()) throw Error("no kind of metric file is named '{}'", name);
    return found->second;
  }

  TomlTable file = TomlTable::parse(built_in_metric_names()[0].text, "parsers/metrics/names.toml");
  TomlTable names = file.table("names").value();
  TomlTable data_set = file.table("data_set").value();
  std::string history_key = file.required_text("history_key");
  NameList data_set_files{data_set, "file"};
  Pattern shows_loss{data_set.required_text("unless"), data_set, "unless"};
  NameList ignored{names, "ignored"};
  NameList step{names, "step"};
  NameList epoch{names, "epoch"};
  NameList rank{names, "rank"};
  NameList closing{names, "closing"};
  NameList loss_scale{names, "loss_scale"};
  NameList other{names, "other"};
  NameList grad_norm{names, "grad_norm"};
  NameList learning_rate{names, "learning_rate"};
  NameList any_loss{names, "any_loss"};
  NameList validation{names, "validation"};
  NameList validation_folder{names, "validation_folder"};
  NameList running_mean{names, "running_mean"};
  NameList leading_loss{names, "leading_loss"};
  std::map<std::string, Kind, std::less<>> kinds;
};

MetricNames::MetricNames() : data_(std::make_unique<const Data>()) {}

MetricNames::~MetricNames() = default;

const Source& MetricNames::source(std::string_view kind) const {
  return data_->kind_named(kind).source;
}

bool MetricNames::is_file_of(std::string_view kind, std::string_view file_name) const {
  return data_->kind_named(kind).files.has(file_name);
}

const std::string& MetricNames::history_key() const { return data_->history_key; }

bool MetricNames::is_data_set(std::string_view file_name, std::string_view first_bytes) const {
  // A log that has only just begun may show no loss yet.
  constexpr std::size_t kLargeBytes = std::size_t{32} * 1024;
  return first_bytes.size() >= kLargeBytes && data_->data_set_files.has(file_name) &&
         !data_->shows_loss.found_in(first_bytes);
}

NameMeaning MetricNames::meaning_of(std::string_view name) const {
  using Use = NameMeaning::Use;
  const Data& data = *data_;
  NameMeaning meaning{.name = std::string(name), .validation = data.validation.has(name)};
  if (data.ignored.has(name)) {
    meaning.use = Use::kIgnored;
  } else if (data.step.has(name)) {
    meaning.use = Use::kStep;
    meaning.preference = data.step.place_of(name);
  } else if (data.epoch.has(name)) {
    meaning.use = Use::kEpoch;
  } else if (data.rank.has(name)) {
    meaning.use = Use::kRank;
  } else if (data.closing.has(name)) {
    meaning.use = Use::kClosing;
  } else if (data.loss_scale.has(name)) {
    meaning.role = Role::kLossScale;
  } else if (data.other.has(name)) {
    meaning.role = Role::kOther;
  } else if (data.grad_norm.has(name)) {
    meaning.role = Role::kGradNorm;
  } else if (data.learning_rate.has(name)) {
    meaning.role = Role::kLearningRate;
  } else if (data.any_loss.has(name)) {
    meaning.role = meaning.validation            ? Role::kValidation
                   : data.running_mean.has(name) ? Role::kRunningMean
                                                 : Role::kLoss;
    meaning.preference = data.leading_loss.place_of(name);
  }
  return meaning;
}

NameMeaning MetricNames::meaning_in(std::string_view folder, std::string_view name) const {
  // One call that logs several curves of a tag writes each into a folder TAG_CURVE.
  std::string stem = std::string(name) + '_';
  std::ranges::replace(stem, '/', '_');
  const bool in_validation = folder.starts_with(stem)
                                 ? data_->validation.has(folder.substr(stem.size()))
                                 : data_->validation_folder.has(folder);
  NameMeaning meaning = meaning_of(name);
  if (!in_validation || meaning.use != NameMeaning::Use::kValue) return meaning;
  meaning.validation = true;
  if (meaning.is_any_loss()) meaning.role = Role::kValidation;
  return meaning;
}

}  // namespace nanwatch
