#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Two lines have the same shape if they differ only in their digits.
namespace nanwatch {

inline constexpr std::size_t kLongestShapedLine = 512;

// `text` with every digit as 0.
[[nodiscard]] std::string shape_of(std::string_view text);
[[nodiscard]] bool starts_with_shape(std::string_view line, std::string_view shape);
// For a line of up to kLongestShapedLine bytes.
[[nodiscard]] std::size_t hash_of_shape(std::string_view line);

// Keeps a value for each shape of line that recurs, as far as its fixed room goes.
template <typename Value>
class ByLineShape {
 public:
  explicit ByLineShape(std::size_t room) : room_(room) {}

  // Null for a long line, and the first time that a shape comes; the second time, a new value. It
  // lasts until the next call.
  [[nodiscard]] Value* find(std::string_view line) {
    if (last_ != nullptr && last_->fits(line)) return &last_->value;
    if (line.size() > kLongestShapedLine) return nullptr;
    slots_.resize(room_);
    const std::size_t hash = hash_of_shape(line);
    Slot& slot = slots_[hash % room_];
    if (!slot.known || !slot.known->fits(line)) {
      if (std::exchange(slot.passer_by, hash) != hash) return nullptr;
      slot.known = std::make_unique<Known>(Known{shape_of(line)});
    }
    slot.passer_by = 0;
    last_ = slot.known.get();
    return &last_->value;
  }

 private:
  struct Known {
    [[nodiscard]] bool fits(std::string_view line) const {
      return line.size() == shape.size() && starts_with_shape(line, shape);
    }

    std::string shape;
    Value value;
  };
  struct Slot {
    std::unique_ptr<Known> known;
    std::size_t passer_by =
        0;  // The hash of a shape that takes this one's place if it comes again.
  };

  std::size_t room_;
  std::vector<Slot> slots_;
  Known* last_ = nullptr;
};

}  // namespace nanwatch
