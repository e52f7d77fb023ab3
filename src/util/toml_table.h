#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "util/error.h"

namespace nanwatch {

// One table of a parser, rule or configuration file. Every mistake becomes an Error that names
// the file, the line and the fix. Copies share the document and the record of keys asked for.
class TomlTable {
 public:
  [[nodiscard]] static TomlTable parse(std::string_view text, std::string file_name);
  [[nodiscard]] static TomlTable load(const std::filesystem::path& path);
  // For a file that is part of the program. The tests check it, so each start need not.
  [[nodiscard]] static TomlTable built_in(std::string_view text, std::string file_name);
  [[nodiscard]] bool is_built_in() const;

  // Each is empty when the key is absent, and throws when it has another type.
  [[nodiscard]] std::optional<std::string> text(std::string_view key) const;
  [[nodiscard]] std::optional<double> number(std::string_view key) const;
  [[nodiscard]] std::optional<std::int64_t> integer(std::string_view key) const;
  [[nodiscard]] std::optional<bool> boolean(std::string_view key) const;
  [[nodiscard]] std::optional<TomlTable> table(std::string_view key) const;
  // A list of strings, or one string.
  [[nodiscard]] std::vector<std::string> texts(std::string_view key) const;
  [[nodiscard]] std::vector<TomlTable> tables(std::string_view key) const;
  // A string, number or boolean as text.
  [[nodiscard]] std::optional<std::string> scalar(std::string_view key) const;

  [[nodiscard]] std::string required_text(std::string_view key) const;
  // The index in `choices` of the key's text.
  [[nodiscard]] std::optional<std::size_t> choice(
      std::string_view key, const std::vector<std::string_view>& choices) const;

  [[nodiscard]] bool has(std::string_view key) const;
  [[nodiscard]] std::vector<std::string> keys() const;  // In the file's order.

  // Throws for the first key that nothing above was asked for, so that a typo is never ignored.
  void reject_unknown_keys() const;

  // "FILE:LINE" of the key, or of this table when the key is absent.
  [[nodiscard]] std::string where(std::string_view key = {}) const;
  [[nodiscard]] Error error(std::string_view key, std::string_view problem,
                            std::string_view fix) const;

 private:
  struct State;
  explicit TomlTable(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace nanwatch
