#pragma once

#include <bit>
#include <vector>

namespace nanwatch {

// Where keys were last found in a std::map from which nothing is erased, since a walk through a map
// of many ranks for every line is slow. Keep it beside the map: a copy starts empty.
template <typename Item>
class FoundLately {
 public:
  FoundLately() = default;
  FoundLately(const FoundLately& /*other*/) {}
  FoundLately(FoundLately&& /*other*/) noexcept {}
  FoundLately& operator=(const FoundLately& /*other*/) noexcept {  // NOLINT(*-self-assignment)
    last_ = nullptr;
    items_.clear();
    return *this;
  }
  FoundLately& operator=(FoundLately&& other) noexcept {
    *this = other;
    return *this;
  }
  ~FoundLately() = default;

  // The item last kept for a key of about this number, or null. Check its key.
  [[nodiscard]] Item* find(std::size_t number) const {
    return items_.empty() ? last_ : items_[number & (items_.size() - 1)];
  }
  Item* keep(std::size_t number, Item& item, std::size_t map_size) {
    if (map_size > 1) {
      items_.resize(std::bit_ceil(map_size));
      items_[number & (items_.size() - 1)] = &item;
    }
    return last_ = &item;
  }

 private:
  Item* last_ = nullptr;
  std::vector<Item*> items_;  // Empty for a map of one, as most logs have.
};

}  // namespace nanwatch
