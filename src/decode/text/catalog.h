#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "decode/text/format.h"

namespace nanwatch {

// Every parser in use, and the pattern sets that search for all of them at once. Safe on any
// thread. Records and messages point into it.
class Catalog {
 public:
  struct Options {
    std::vector<std::string> folders;  // Their files come first, and replace built-ins by name.
    std::string only_format;
    std::vector<MessageRule> extra_messages;  // The user's own, for every format.
    bool built_in_samples = true;             // Reading them is a tenth of a start.
  };

  // One thing that a line can hold: exactly one of the three is set.
  struct Entry {
    const Format* format = nullptr;
    const RecordRule* record = nullptr;
    const MessageRule* message = nullptr;
    const PrefixRule* prefix = nullptr;

    [[nodiscard]] const Pattern& pattern() const;
  };

  // Throws for a wrong parser file, or an `only_format` that none has.
  explicit Catalog(Options options);

  // Above 0. Unlike its address, it is never another catalog's.
  [[nodiscard]] std::uint64_t id() const { return id_; }
  [[nodiscard]] const std::deque<Format>& formats() const { return formats_; }
  [[nodiscard]] const Format* find(std::string_view name) const;

  // Whether `text`, in which `rule` has matched, merely mentions a non-finite value or an error.
  [[nodiscard]] bool only_quotes(const MessageRule& rule, std::string_view text,
                                 const Match& match) const;

  // In order of preference. The sets give indices into them.
  [[nodiscard]] const std::vector<const PrefixRule*>& prefixes() const { return prefixes_; }
  [[nodiscard]] const PatternSet& prefix_set() const { return *prefix_set_; }
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] const PatternSet& entry_set() const { return *entry_set_; }
  // Too loose for the set, where they would slow every line.
  [[nodiscard]] const std::vector<Entry>& fallback_records() const { return fallback_records_; }
  // The shapes of the line that ends a traceback. They mean nothing anywhere else.
  [[nodiscard]] const std::vector<Entry>& traceback_errors() const { return traceback_errors_; }
  // Each from the first fallback in use that gives it.
  [[nodiscard]] const LineShapes& line_shapes() const { return line_shapes_; }
  // Those tied to the start of the line, which an ambiguous prefix must not take from them.
  [[nodiscard]] const std::vector<const Pattern*>& leading_records() const {
    return leading_records_;
  }
  [[nodiscard]] const std::vector<const FileRule*>& file_rules() const { return file_rules_; }

 private:
  void load_folder(const std::string& folder);
  void index(const Format& format, bool in_use);

  std::uint64_t id_;
  std::deque<Format> formats_;
  std::vector<const PrefixRule*> prefixes_;
  std::vector<Entry> entries_;
  std::vector<Entry> fallback_records_;
  std::vector<Entry> traceback_errors_;
  LineShapes line_shapes_;
  std::vector<const Pattern*> leading_records_;
  std::vector<const FileRule*> file_rules_;
  std::unique_ptr<PatternSet> prefix_set_;
  std::unique_ptr<PatternSet> entry_set_;
};

}  // namespace nanwatch
