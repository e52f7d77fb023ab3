#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace nanwatch {

// What a log's path says about its run, by the lists in parsers/paths/words.toml. The examples are
// for "lr1/logs/version_2/vit-rank3-4711.out".
struct PathWords {
  std::string name;         // The words that name a run: "lr1/vit/".
  std::string launch;       // The numbers that tell launches apart: "2 4711 ".
  std::string place;        // Those of both kinds in its folders: "lr1/#2/".
  std::string stem;         // The naming words of the file's own name: "vit/".
  std::string file_launch;  // Likewise: "4711 ".
  bool is_setting = false;  // Its name shows it to be one run of several.

  // The lengths of the starts of the path that could be its run's title, shortest first: "lr1",
  // "lr1/logs/version_2" and the whole without its extension.
  std::vector<std::size_t> titles;

  [[nodiscard]] bool in_named_folder() const { return name.size() > stem.size(); }
};

// `path` is relative to the folder that holds all the runs. Safe on any thread.
[[nodiscard]] PathWords words_of(std::string_view path);

}  // namespace nanwatch
