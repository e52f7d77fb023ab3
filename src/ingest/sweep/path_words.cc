#include "ingest/sweep/path_words.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "decode/text/pattern.h"
#include "tail/rotation.h"
#include "util/embedded.h"

namespace nanwatch {

std::span<const EmbeddedFile> built_in_path_words();

namespace {

enum class WordKind { kName, kSetting, kPart, kLaunch };

bool is_in_word(unsigned char byte) { return byte >= 0x80 || std::isalnum(byte) != 0; }

class WordLists {
 public:
  WordLists() : array_task_(file_.required_text("array_task"), file_, "array_task") {
    add("setting", WordKind::kSetting);
    add("part", WordKind::kPart);
    add("launch", WordKind::kLaunch);
    add("scheduler", WordKind::kPart);
    file_.reject_unknown_keys();
  }

  // The kind of the word or phrase that begins at `at`, and where it ends.
  [[nodiscard]] std::pair<WordKind, std::size_t> read(std::string_view path, std::size_t at) const {
    Match match;
    for (const auto& [kind, pattern] : lists_) {
      if (pattern.match_at(path, at, match)) return {kind, match.end};
    }
    return {WordKind::kName, std::find_if_not(&path[at], path.end(), is_in_word) - path.begin()};
  }

  [[nodiscard]] bool is_array_task(std::string_view path) const {
    return array_task_.found_in(path);
  }

 private:
  void add(std::string_view key, WordKind kind) {
    const std::string text =
        fmt::format("(?i)(?:{})(?P<rest>$|[^a-z0-9])", fmt::join(file_.texts(key), "|"));
    lists_.emplace_back(kind, Pattern(text, file_, key));
  }

  TomlTable file_ = TomlTable::parse(built_in_path_words().front().text, "paths/words.toml");
  Pattern array_task_;
  std::vector<std::pair<WordKind, Pattern>> lists_;
};

// Only the digits, so that slurm-4711.out and version_4711 are one launch.
std::string launch_number(std::string_view phrase) {
  std::string number;
  std::ranges::copy_if(phrase, std::back_inserter(number),
                       [](unsigned char byte) { return std::isdigit(byte) != 0; });
  return number + ' ';
}

}  // namespace

PathWords words_of(std::string_view whole_path) {
  static const WordLists kLists;
  const std::string_view path = unrotated_name(whole_path);
  PathWords words{.is_setting = kLists.is_array_task(path)};
  std::size_t name_ended = 0;  // Where the last word did, if that was a naming one.
  for (std::size_t at = 0; at < path.size();) {
    if (path[at] == '/') {
      if (!words.stem.empty()) words.titles.clear();
      if (!words.stem.empty() || !words.file_launch.empty()) words.titles.push_back(at);
      if (!words.stem.empty()) words.name += words.stem + '/';
      if (!words.stem.empty()) words.place += words.stem + '/';
      if (!words.file_launch.empty()) words.place += '#' + words.file_launch + '/';
      words.stem.clear();
      words.file_launch.clear();
      name_ended = 0;
    }
    if (!is_in_word(path[at])) {
      ++at;
      continue;
    }
    const auto [kind, end] = kLists.read(path, at);
    if (kind == WordKind::kName || kind == WordKind::kSetting) {
      if (name_ended == 0 && !words.stem.empty()) words.stem += '-';
      const std::size_t from = name_ended > 0 ? name_ended : at;
      words.stem += path.substr(from, end - from);
    } else if (const std::string number = launch_number(path.substr(at, end - at));
               kind == WordKind::kLaunch && !words.launch.ends_with(number)) {
      words.launch += number;
      words.file_launch += number;
    }
    words.is_setting = words.is_setting || kind == WordKind::kSetting;
    name_ended = kind == WordKind::kName || kind == WordKind::kSetting ? end : 0;
    at = end;
  }
  if (!words.stem.empty()) words.stem += '/';
  words.name += words.stem;
  if (!words.stem.empty() || !words.file_launch.empty()) {
    const std::size_t dot = path.rfind('.');
    const bool has_extension = dot != std::string_view::npos && dot + 1 < path.size() &&
                               std::ranges::all_of(path.substr(dot + 1), [](unsigned char byte) {
                                 return std::isalpha(byte) != 0;
                               });
    words.titles.push_back(has_extension ? dot : path.size());
  }
  return words;
}

}  // namespace nanwatch
