// The pair scanner, in every syntax: values are in order, in bounds, and read the same again.

#include <cstdint>
#include <cstdlib>

#include "decode/text/numbers.h"
#include "decode/text/pairs.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  const auto bit = [&](int index) { return ((data[0] >> index) & 1) != 0; };
  nanwatch::PairSyntax syntax{.assign = bit(0) ? "=:" : " =:[",
                              .fillers = {"over"},
                              .value_first = bit(1),
                              .one_per_field = bit(2),
                              .brackets = bit(3),
                              .labels = bit(4),
                              .thousands = bit(5)};
  if (bit(6)) syntax.separators = {"|", ". ", "("};
  const std::string text(data + 1, data + size);
  const auto pairs = nanwatch::scan_pairs(text, syntax);
  if (pairs.size() > nanwatch::kMaxPairs) std::abort();
  std::size_t at = 0;
  for (const nanwatch::Pair& pair : pairs) {
    double value = 0;
    if (pair.begin < at || pair.end <= pair.begin || pair.end > text.size() ||
        pair.name.size() > nanwatch::kMaxNameBytes ||
        nanwatch::read_value(std::string_view(text).substr(pair.begin), syntax.thousands, value) !=
            pair.end - pair.begin) {
      std::abort();
    }
    at = pair.end;
  }
  return 0;
}
