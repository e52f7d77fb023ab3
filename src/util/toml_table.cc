#include "util/toml_table.h"

#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <algorithm>
#include <set>

#include "util/files.h"
#include "util/text.h"

namespace nanwatch {
namespace {

constexpr std::size_t kMaxFileBytes = 1 << 20;

}  // namespace

struct TomlTable::State {
  std::shared_ptr<const toml::table> document;
  const toml::table* table;
  std::string file_name;
  bool built_in = false;
  std::set<std::string, std::less<>> asked;

  const toml::node* find(std::string_view key) {
    asked.emplace(key);
    return table->get(key);
  }

  std::shared_ptr<State> child(const toml::table* inner) const {
    return std::make_shared<State>(State{document, inner, file_name, built_in});
  }
};

TomlTable TomlTable::parse(std::string_view text, std::string file_name) {
  try {
    auto document = std::make_shared<const toml::table>(toml::parse(text));
    return TomlTable(
        std::make_shared<State>(State{document, document.get(), std::move(file_name)}));
  } catch (const toml::parse_error& problem) {
    throw Error(
        "{}:{}: {}\n  fix: write valid TOML, saved as UTF-8, with plain quotes; patterns go in "
        "'single quotes'",
        file_name, problem.source().begin.line, problem.description());
  }
}

TomlTable TomlTable::built_in(std::string_view text, std::string file_name) {
  TomlTable table = parse(text, std::move(file_name));
  table.state_->built_in = true;
  return table;
}

bool TomlTable::is_built_in() const { return state_->built_in; }

TomlTable TomlTable::load(const std::filesystem::path& path) {
  return parse(read_small_file(path, kMaxFileBytes), path.string());
}

std::optional<std::string> TomlTable::text(std::string_view key) const {
  const toml::node* node = state_->find(key);
  if (node == nullptr) return std::nullopt;
  if (!node->is_string()) throw error(key, fmt::format("'{}' must be text", key), "quote it");
  return node->value<std::string>();
}

std::optional<double> TomlTable::number(std::string_view key) const {
  const toml::node* node = state_->find(key);
  if (node == nullptr) return std::nullopt;
  if (!node->is_number()) {
    throw error(key, fmt::format("'{}' must be a number", key), "write it without quotes or units");
  }
  return node->value<double>();
}

std::optional<std::int64_t> TomlTable::integer(std::string_view key) const {
  const toml::node* node = state_->find(key);
  if (node == nullptr) return std::nullopt;
  if (!node->is_integer()) {
    throw error(key, fmt::format("'{}' must be a whole number", key),
                "write it without quotes or a decimal point");
  }
  return node->value<std::int64_t>();
}

std::optional<bool> TomlTable::boolean(std::string_view key) const {
  const toml::node* node = state_->find(key);
  if (node == nullptr) return std::nullopt;
  if (!node->is_boolean()) {
    throw error(key, fmt::format("'{}' must be true or false", key), "write it without quotes");
  }
  return node->value<bool>();
}

std::optional<TomlTable> TomlTable::table(std::string_view key) const {
  const toml::node* node = state_->find(key);
  if (node == nullptr) return std::nullopt;
  if (!node->is_table()) {
    throw error(key, fmt::format("'{}' must be a table", key), fmt::format("write [{}]", key));
  }
  return TomlTable(state_->child(node->as_table()));
}

std::vector<std::string> TomlTable::texts(std::string_view key) const {
  const toml::node* node = state_->find(key);
  if (node == nullptr) return {};
  if (node->is_string()) return {*node->value<std::string>()};
  const toml::array* array = node->as_array();
  if (array == nullptr || !(array->empty() || array->is_homogeneous(toml::node_type::string))) {
    throw error(key, fmt::format("'{}' must be text or a list of texts", key),
                fmt::format(R"(write {} = ["first", "second"])", key));
  }
  std::vector<std::string> result;
  for (const toml::node& item : *array) result.push_back(*item.value<std::string>());
  return result;
}

std::vector<TomlTable> TomlTable::tables(std::string_view key) const {
  const toml::node* node = state_->find(key);
  if (node == nullptr) return {};
  if (!node->is_array_of_tables()) {
    throw error(key, fmt::format("'{}' must be a list of tables", key),
                fmt::format("start each with [[{}]], in double brackets", key));
  }
  std::vector<TomlTable> result;
  for (const toml::node& item : *node->as_array()) {
    result.push_back(TomlTable(state_->child(item.as_table())));
  }
  return result;
}

std::optional<std::string> TomlTable::scalar(std::string_view key) const {
  const toml::node* node = state_->find(key);
  if (node == nullptr) return std::nullopt;
  if (node->is_integer()) return std::to_string(*integer(key));
  if (node->is_number()) return number_text(*number(key));
  if (node->is_boolean()) return *boolean(key) ? "true" : "false";
  return text(key);
}

std::string TomlTable::required_text(std::string_view key) const {
  if (auto value = text(key)) return *value;
  throw error(key, fmt::format("'{}' is missing", key), fmt::format("add {} = \"...\"", key));
}

std::optional<std::size_t> TomlTable::choice(std::string_view key,
                                             const std::vector<std::string_view>& choices) const {
  const auto value = text(key);
  if (!value) return std::nullopt;
  const auto found = std::ranges::find(choices, *value);
  if (found == choices.end()) {
    throw error(key, fmt::format("'{}' cannot be \"{}\"", key, *value),
                fmt::format("use one of {}", fmt::join(choices, ", ")));
  }
  return found - choices.begin();
}

bool TomlTable::has(std::string_view key) const { return state_->find(key) != nullptr; }

std::vector<std::string> TomlTable::keys() const {
  std::vector<std::string> result;
  for (const auto& [key, node] : *state_->table) result.emplace_back(key.str());
  std::ranges::sort(result, [&](const std::string& a, const std::string& b) {
    return state_->table->get(a)->source().begin < state_->table->get(b)->source().begin;
  });
  return result;
}

void TomlTable::reject_unknown_keys() const {
  const auto was_asked = [&](const auto& entry) {
    return state_->asked.contains(entry.first.str());
  };
  if (std::all_of(state_->table->begin(), state_->table->end(), was_asked)) return;
  for (const std::string& key : keys()) {
    if (state_->asked.contains(key)) continue;
    throw error(key, fmt::format("unknown key '{}'", key),
                fmt::format("remove it, or use one of {}", fmt::join(state_->asked, ", ")));
  }
}

std::string TomlTable::where(std::string_view key) const {
  const toml::node* node = state_->table->get(key);
  return fmt::format("{}:{}", state_->file_name,
                     (node != nullptr ? node : state_->table)->source().begin.line);
}

Error TomlTable::error(std::string_view key, std::string_view problem, std::string_view fix) const {
  return Error("{}: {}\n  fix: {}", where(key), problem, fix);
}

}  // namespace nanwatch
