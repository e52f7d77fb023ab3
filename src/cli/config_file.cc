#include "cli/config_file.h"

#include <algorithm>
#include <set>

#include "alert/destination.h"
#include "util/toml_table.h"

namespace nanwatch {
namespace {

// A file is shared between jobs, and must never be what ties nanwatch to one.
const std::set<std::string_view> kOnlyFlags = {"--config", "--run", "--job", "--pid"};

class ConfigReader {
 public:
  explicit ConfigReader(const std::string& file)
      : table_(TomlTable::load(file)), folder_(std::filesystem::path(file).parent_path()) {}

  void apply(const Option& option) const {
    const std::size_t dashes = option.name.find("--");
    if (dashes == std::string::npos || option.help.empty() || kOnlyFlags.contains(option.name)) {
      return;
    }
    std::string key = option.name.substr(dashes + 2);
    std::ranges::replace(key, '-', '_');
    if (!table_.has(key)) return;
    std::visit(
        [&]<typename Value>(Value* target) {
          Value value{};
          read(option, key, value);
          if (!flag_given(option.name)) *target = std::move(value);
        },
        option.target);
  }

  [[nodiscard]] std::vector<ConfiguredRun> finish() const {
    std::vector<ConfiguredRun> runs;
    for (const TomlTable& table : table_.tables("runs")) {
      ConfiguredRun run = run_of(table);
      if (!run.name.empty() && std::ranges::count(runs, run.name, &ConfiguredRun::name) > 0) {
        throw table.error("name", fmt::format("two runs are named '{}'", run.name), "rename one");
      }
      runs.push_back(std::move(run));
    }
    table_.reject_unknown_keys();
    return runs;
  }

 private:
  [[nodiscard]] std::string placed(const std::string& path) const {
    const char* home = std::getenv("HOME");
    if (path.starts_with("~/") && home != nullptr) return home + path.substr(1);
    return path.empty() ? path : (folder_ / path).string();
  }

  [[nodiscard]] std::string text_of(const Option& option, const std::string& key,
                                    const std::string& text) const {
    const std::string& kind = option.value_name;
    if ((kind == "URL" || kind == "SERVER") && text.starts_with('@'))
      return "@" + placed(text.substr(1));
    if (kind == "URL") std::ignore = web_destinations({}, {text}, table_.where(key));
    if (key == "db" && text == "off") return text;
    const bool path = kind == "FILE" || kind == "DIR" || kind == "PATH" ||
                      (kind == "PROGRAM" && text.find('/') != std::string::npos);
    return path ? placed(text) : text;
  }

  void read(const Option& option, const std::string& key, std::string& value) const {
    if (!option.choices.empty()) {
      std::ignore = table_.choice(key, {option.choices.begin(), option.choices.end()});
    }
    value = text_of(option, key, *table_.scalar(key));
  }
  void read(const Option& option, const std::string& key, std::vector<std::string>& value) const {
    for (const std::string& text : table_.texts(key)) value.push_back(text_of(option, key, text));
  }
  void read(const Option& /*option*/, const std::string& key, bool& value) const {
    value = *table_.boolean(key);
  }
  void read(const Option& /*option*/, const std::string& key,
            std::optional<std::int64_t>& value) const {
    value = table_.integer(key);
  }
  void read(const Option& /*option*/, const std::string& key, std::optional<double>& value) const {
    value = table_.number(key);
  }

  [[nodiscard]] ConfiguredRun run_of(const TomlTable& table) const {
    ConfiguredRun run{.name = table.text("name").value_or(""),
                      .folders = placed(table.text("folders").value_or("")),
                      .paths = table.texts("paths"),
                      .format = table.text("format").value_or(""),
                      .rules = placed(table.text("rules").value_or("")),
                      .parser_folders = table.texts("parsers")};
    table.reject_unknown_keys();
    for (std::string& folder : run.parser_folders) folder = placed(folder);
    if (run.folders.empty()) {
      if (run.paths.empty()) {
        throw table.error("paths", "a run needs 'paths' or 'folders'",
                          R"(add paths = ["exp/log"], or folders = "experiments/*")");
      }
      if (run.name.empty()) throw table.error("name", "a run needs a name", R"(add name = "...")");
      for (std::string& path : run.paths) path = placed(path);
      return run;
    }
    if (!run.name.empty()) {
      throw table.error("name", "each folder names its own run", "remove 'name' or 'folders'");
    }
    if (std::ranges::any_of(run.paths, [](const auto& path) { return path.starts_with('/'); })) {
      throw table.error("paths", "with 'folders', paths lie inside each folder",
                        "make them relative, or leave them out for the whole folder");
    }
    if (run.paths.empty()) run.paths = {"."};
    return run;
  }

  TomlTable table_;
  std::filesystem::path folder_;
};

}  // namespace

std::vector<ConfiguredRun> apply_config_file(const std::string& file,
                                             const std::vector<Option>& options) {
  const ConfigReader reader(file);
  for (const Option& option : options) reader.apply(option);
  return reader.finish();
}

}  // namespace nanwatch
