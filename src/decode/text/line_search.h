#pragma once

#include <boost/container/small_vector.hpp>
#include <string_view>
#include <vector>

#include "decode/text/catalog.h"

namespace nanwatch {

// The format with the most records so far, or null; and whether there are enough to rely on it.
struct UsualFormat {
  const Format* format = nullptr;
  bool settled = false;
  friend bool operator==(const UsualFormat&, const UsualFormat&) = default;
};

// Finds everything in one line, however much was glued together. One search serves one thread.
class LineSearch {
 public:
  struct Hit {
    const Catalog::Entry* entry = nullptr;
    Match match;
    std::size_t until = 0;  // Where the next hit starts, or the line ends.
  };

  using Hits = boost::container::small_vector<Hit, 1>;

  explicit LineSearch(const Catalog& catalog) : catalog_(catalog) {}

  // The records, messages and mid-line prefixes in `text`, left to right, without overlap; empty
  // when it holds no record or message. Records are all of one format, by preference the usual
  // one. Once that is settled, other trainers' messages are passed over, unless they are fatal.
  [[nodiscard]] Hits find(std::string_view text, UsualFormat usual);

 private:
  [[nodiscard]] const Format* format_of_records(const Format* usual) const;

  const Catalog& catalog_;
  std::vector<int> found_;
};

}  // namespace nanwatch
