#include "util/enum_names.h"

#include <cctype>
#include <forward_list>
#include <mutex>

namespace nanwatch {

std::string_view enumerator_name(std::string_view identifier) {
  std::string name;
  for (const unsigned char letter : identifier.substr(1)) {
    if (std::isupper(letter) != 0 && !name.empty()) name += '_';
    name += static_cast<char>(std::tolower(letter));
  }
  static std::mutex mutex;
  static auto* const kept = new std::forward_list<std::string>();
  const std::scoped_lock lock(mutex);
  return kept->emplace_front(std::move(name));
}

}  // namespace nanwatch
