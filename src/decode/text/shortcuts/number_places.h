#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace nanwatch {

// Where a plain number has its digits. That is the same in all lines of one shape, so in those it
// need not be searched for its end, or for any other way to spell a value.
struct NumberPlace {
  std::uint16_t at = 0;  // In the text that was searched.
  std::uint8_t length = 0;
  std::uint8_t whole_digits = 0;
  std::uint8_t decimals = 0;
  std::uint8_t exponent_digits = 0;
  bool is_negative = false;
  bool exponent_is_negative = false;
};

// Those of the numbers from `from` on for which read_value() would take exactly the same bytes.
[[nodiscard]] std::vector<NumberPlace> find_number_places(std::string_view text, std::size_t from);

// Reads the numbers of one text, from left to right, by the places found in another of its shape.
class PlacedNumbers {
 public:
  PlacedNumbers() = default;
  PlacedNumbers(std::string_view text, std::span<const NumberPlace> places)
      : text_(text.data()), next_(places.data()), end_(places.data() + places.size()) {}

  // As read_value() for a part of the text, to the last bit. 0 leaves the matter to that.
  [[nodiscard, gnu::always_inline]] std::size_t read(std::string_view part, double& value) {
    while (next_ != end_ && text_ + next_->at < part.data()) ++next_;
    if (next_ == end_ || text_ + next_->at != part.data() || next_->length > part.size()) return 0;
    const NumberPlace& place = *next_++;
    const char* at = part.data() + (place.is_negative ? 1 : 0);
    const std::int64_t whole = with_digits(0, at, place.whole_digits);
    const auto digits =
        static_cast<double>(with_digits(whole, at + place.whole_digits + 1, place.decimals));
    const std::int64_t exponent =
        with_digits(0, part.data() + place.length - place.exponent_digits, place.exponent_digits);
    const std::int64_t power = (place.exponent_is_negative ? -exponent : exponent) - place.decimals;
    // Both operands are exact, so the one rounding is the right one.
    if (power <= -std::ssize(kTens) || power >= std::ssize(kTens)) return 0;
    value = power < 0 ? digits / kTens[-power] : digits * kTens[power];
    if (place.is_negative) value = -value;
    return place.length;
  }

 private:
  static constexpr std::array kTens = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                       1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                       1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

  static std::int64_t with_digits(std::int64_t number, const char* digits, std::size_t count) {
    for (std::size_t at = 0; at < count; ++at) number = number * 10 + (digits[at] & 0xF);
    return number;
  }

  const char* text_ = nullptr;
  const NumberPlace* next_ = nullptr;
  const NumberPlace* end_ = nullptr;
};

}  // namespace nanwatch
