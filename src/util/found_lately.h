#pragma once

#include <algorithm>
#include <bit>
#include <boost/container/small_vector.hpp>

namespace nanwatch {

// Where keys were last found in a std::map from which nothing is erased, since a walk through a map
// of many ranks for every line is slow. Keep it beside the map: a copy starts empty.
template <typename Item>
class FoundLately {
 public:
  FoundLately() = default;
  FoundLately(const FoundLately& /*other*/) {}
  FoundLately(FoundLately&& /*other*/) noexcept {}
  FoundLately& operator=(const FoundLately& /*other*/) {  // NOLINT(*-self-assignment)
    std::ranges::fill(items_, nullptr);
    return *this;
  }
  FoundLately& operator=(FoundLately&& other) noexcept {
    *this = other;
    return *this;
  }
  ~FoundLately() = default;

  // The item last kept for a key of about this number, or null. Check its key.
  [[nodiscard]] Item* find(std::size_t number) const {
    return items_[number & (items_.size() - 1)];
  }
  Item* keep(std::size_t number, Item& item, std::size_t map_size) {
    if (items_.size() < map_size) items_.resize(std::bit_ceil(map_size));
    return items_[number & (items_.size() - 1)] = &item;
  }

 private:
  boost::container::small_vector<Item*, 1> items_ = {nullptr};
};

}  // namespace nanwatch
