#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "detect/rules/attempt_rule.h"
#include "detect/rules/rule.h"
#include "detect/rules/threshold.h"
#include "detect/rules/trainer_message.h"

namespace nanwatch {

// The rules as they apply to one source. The lists are by priority, without rules that are off.
struct Rules {
  // Null for a name that is no rule's, such as that of a parser's message.
  [[nodiscard]] const Rule* find(std::string_view name) const;
  [[nodiscard]] const SymptomRule* symptom_rule(std::string_view name) const;
  // Its place among all rules; lower is stronger.
  [[nodiscard]] std::size_t priority(std::string_view name) const;
  [[nodiscard]] const TrainerMessage& trainer_message() const;

  std::vector<std::unique_ptr<Rule>> all;  // Those that are off too; the user's own come last.
  std::vector<const SymptomRule*> diverging;
  std::vector<const SymptomRule*> demoted;  // Less than critical, so their symptoms only warn.
  std::vector<std::string> tracks;          // Of episodes; the shared one first.
  std::vector<const Threshold*> thresholds;
  std::vector<const JudgesAttempts*> of_attempts;
};

// Every source that can be read, with its rules. A user's rule file overrides a source's own
// [rules], which override the built-in ones. Immutable, and safe on any thread.
class RuleBook {
 public:
  // Compiles the pattern under `key`.
  using CompileFilter = std::function<NameFilter(const TomlTable& table, std::string_view key)>;

  // The sources must outlive it. Throws for a wrong rule file.
  RuleBook(std::span<const Source* const> sources, const std::optional<TomlTable>& user_file,
           const CompileFilter& compile);

  // Null for a name that no source has.
  [[nodiscard]] const Source* source(std::string_view name) const;
  // `source` may be null.
  [[nodiscard]] const Rules& rules(const Source* source) const { return rules_.at(source); }

 private:
  std::map<std::string_view, const Source*> sources_;
  std::map<const Source*, Rules> rules_;
};

}  // namespace nanwatch
