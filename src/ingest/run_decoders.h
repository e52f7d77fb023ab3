#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/parsers_and_rules.h"

namespace nanwatch {

// Opens the decoders of one run, and holds the layouts that its records point to. Runs share their
// parsers but not this, so one run's metric names use up no other's limit. Safe on any thread.
class RunDecoders {
 public:
  explicit RunDecoders(std::shared_ptr<const ParsersAndRules> parsers_and_rules);

  // The name of the first decoder that accepts the file. Empty when none does. A file that the user
  // has not named must also look like a log, so that a data set is not read to its end.
  [[nodiscard]] std::string choose(const std::string& path, std::string_view first_bytes,
                                   bool named) const;
  // Throws for a name that no decoder has, or a state that it cannot read.
  [[nodiscard]] std::unique_ptr<Decoder> open(std::string_view name, const std::string& path,
                                              saved::Any state) const;

  [[nodiscard]] const ParsersAndRules& parsers_and_rules() const { return *parsers_and_rules_; }

 private:
  [[nodiscard]] bool has_own_parser(const std::string& path, std::string_view first_bytes) const;

  std::shared_ptr<const ParsersAndRules> parsers_and_rules_;
  LayoutTable layouts_;
  std::vector<DecoderKind::Open> openers_;  // One for each kind.
};

}  // namespace nanwatch
