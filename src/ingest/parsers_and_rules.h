#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "decode/metrics/metric_names.h"
#include "decode/text/catalog.h"
#include "detect/rules/rule_book.h"
#include "record/decoder.h"

namespace nanwatch {

// How a run's files are read and judged. Immutable, safe on any thread, and shared between runs.
class ParsersAndRules {
 public:
  struct Options {
    std::vector<std::string> parser_folders;
    std::string format;
    std::string rules_file;
    std::vector<DecoderKind> more_decoders;  // Asked before the built-in ones.
  };

  // Throws for a wrong parser or rule file.
  explicit ParsersAndRules(const Options& options);

  [[nodiscard]] const Catalog& catalog() const { return catalog_; }
  [[nodiscard]] const RuleBook& rule_book() const { return rule_book_; }
  [[nodiscard]] const MetricNames& metric_names() const { return metric_names_; }
  [[nodiscard]] bool format_is_given() const { return format_is_given_; }
  // In the order in which they are offered a file. The last is for text.
  [[nodiscard]] const std::vector<DecoderKind>& decoders() const { return decoders_; }
  // Whether any decoder wants to see a file of this name that is found in a folder.
  [[nodiscard]] bool looks_for(std::string_view name) const;

 private:
  std::optional<TomlTable> user_rules_;
  Catalog catalog_;
  MetricNames metric_names_;
  bool format_is_given_;
  std::vector<DecoderKind> decoders_;
  RuleBook rule_book_;
};

}  // namespace nanwatch
