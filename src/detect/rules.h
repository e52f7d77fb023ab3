#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "decode/text/catalog.h"
#include "model/verdict.h"

namespace nanwatch {

// The first kSigns are signs that a record can show, strongest first.
enum class RuleId : std::uint8_t {
  kNanOnset,
  kGradNorm,
  kMissingLoss,
  kZeroLoss,
  kLossScale,
  kSkippedUpdates,
  kFrozenLoss,
  kExplosion,
  kTrainerMessage,
  kStall,
  kLossSpike,
  kGradNormSpike,
  kValidationNan,
  kRankOutlier,
};
inline constexpr std::size_t kSigns = 8;
inline constexpr std::array<std::string_view, 14> kRuleNames = {
    "nan_onset",       "grad_norm",       "missing_loss",   "zero_loss",       "loss_scale",
    "skipped_updates", "frozen_loss",     "explosion",      "trainer_message", "stall",
    "loss_spike",      "grad_norm_spike", "validation_nan", "rank_outlier"};

// One table of rules/default.toml. Each rule uses only some of the numbers.
struct Rule {
  std::string name;
  bool enabled = true;
  Severity severity = Severity::kWarning;
  bool alert = false;
  bool scan = false;
  bool stop = false;

  double records = 1;
  double steps = 0;
  double confirm_records = 0;
  double confirm_steps = 0;
  double confirm_epochs = 0;
  double lapse_records = 0;
  double factor = 0;
  double sigmas = 0;
  double above = 0;
  double below = 0;
  double warn_below = 0;
  double quiet_seconds = 0;
  double busy_seconds = 0;

  [[nodiscard]] bool critical() const { return enabled && severity == Severity::kCritical; }
};

// A user's [[threshold]].
struct Threshold {
  Rule rule;
  Pattern metric;
  std::optional<double> above;
  std::optional<double> below;
};

// The rules as they apply to one format.
struct Rules {
  std::array<Rule, kRuleNames.size()> built_in;
  std::vector<Threshold> thresholds;
  std::vector<Rule> messages;  // A user's [[message]], whose patterns are in the catalog.

  [[nodiscard]] const Rule& operator[](RuleId id) const {
    return built_in[static_cast<std::size_t>(id)];
  }
  // Null for a name that is no rule's, such as that of a parser's message.
  [[nodiscard]] const Rule* find(std::string_view name) const;
};

// The parsers and rules of a run. Immutable, and safe on any thread. A user's rule file overrides a
// parser's [rules], which override the built-in ones.
class ParsersAndRules {
 public:
  struct Options {
    std::vector<std::string> parser_folders;
    std::string format;
    std::string rules_file;
  };

  // Throws for a wrong parser or rule file.
  explicit ParsersAndRules(const Options& options);

  [[nodiscard]] const Catalog& catalog() const { return catalog_; }
  // `format` may be null.
  [[nodiscard]] const Rules& rules(const Format* format) const { return rules_.at(format); }

 private:
  std::optional<TomlTable> user_rules_;
  Catalog catalog_;
  std::map<const Format*, Rules> rules_;
};

}  // namespace nanwatch
