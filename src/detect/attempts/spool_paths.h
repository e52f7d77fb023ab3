#pragma once

#include <string_view>

// `run` keeps each launch's logs in a folder of their own, such as output/launch002/. Their names
// sort in the order of the launches.
namespace nanwatch {

[[nodiscard]] constexpr std::string_view folder_in(std::string_view path) {
  return path.substr(0, path.rfind('/') + 1);
}

// The folder that holds all launches of the job. Empty for a log that is not in one.
[[nodiscard]] constexpr std::string_view spool_of(std::string_view path) {
  const std::string_view folder = folder_in(path);
  const std::size_t at = folder.rfind("output/launch");
  if (at == std::string_view::npos) return {};
  const std::string_view spool = folder.substr(0, folder.find('/', at) + 1);
  const std::string_view number = folder.substr(spool.size() + std::string_view("launch").size());
  const bool is_number =
      number.size() > 1 && number.find_first_not_of("0123456789") == number.size() - 1;
  return is_number ? spool : std::string_view();
}

[[nodiscard]] constexpr bool in_different_launches(std::string_view a, std::string_view b) {
  return !spool_of(a).empty() && spool_of(a) == spool_of(b) && folder_in(a) != folder_in(b);
}

}  // namespace nanwatch
