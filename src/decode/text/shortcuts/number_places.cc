#include "decode/text/shortcuts/number_places.h"

#include <algorithm>
#include <optional>

#include "decode/text/numbers.h"

namespace nanwatch {
namespace {

constexpr std::string_view kAnyDigit = "0123456789";
constexpr std::size_t kMostExactDigits = 15;
constexpr std::size_t kMostExponentDigits = 2;  // So that no digits can make it infinite.

// Takes the first byte off `text` if it is one of `bytes`.
bool take_one_of(std::string_view bytes, std::string_view& text) {
  if (text.find_first_of(bytes) != 0) return false;
  text.remove_prefix(1);
  return true;
}

std::size_t take_digits(std::string_view& text) {
  const std::size_t count = std::min(text.find_first_not_of(kAnyDigit), text.size());
  text.remove_prefix(count);
  return count;
}

std::optional<NumberPlace> place_at(std::string_view text, std::size_t at) {
  const std::string_view number = text.substr(at);
  std::string_view rest = number;
  const bool is_negative = take_one_of("-", rest);
  const std::size_t whole = take_digits(rest);
  const std::size_t decimals = take_one_of(".", rest) ? take_digits(rest) : 0;
  NumberPlace place{.at = static_cast<std::uint16_t>(at), .is_negative = is_negative};
  std::size_t exponent = 0;
  if (take_one_of("eE", rest)) {
    place.exponent_is_negative = rest.starts_with('-');
    take_one_of("+-", rest);
    exponent = take_digits(rest);
  }
  if (whole + decimals > kMostExactDigits || exponent > kMostExponentDigits) return std::nullopt;
  place.length = number.size() - rest.size();
  place.whole_digits = whole;
  place.decimals = decimals;
  place.exponent_digits = exponent;
  double value = 0;
  const bool is_all = read_value(number, true, value) == place.length &&
                      read_value(number, false, value) == place.length;
  return is_all ? std::optional(place) : std::nullopt;
}

}  // namespace

std::vector<NumberPlace> find_number_places(std::string_view text, std::size_t from) {
  std::vector<NumberPlace> places;
  for (std::size_t at = text.find_first_of(kAnyDigit, from); at < text.size();) {
    const auto place = place_at(text, at > from && text[at - 1] == '-' ? at - 1 : at);
    if (place) places.push_back(*place);
    at = text.find_first_of(
        kAnyDigit, place ? place->at + place->length : text.find_first_not_of(kAnyDigit, at));
  }
  return places;
}

}  // namespace nanwatch
