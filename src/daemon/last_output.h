#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ingest/log_file.h"

namespace nanwatch {

// The last thing that a run wrote while it was watched, whether or not a parser knows it. Our own
// lines do not count, or announcing a stop would end the silence that it is for.
class LastOutput {
 public:
  void add(const LogFile& log, std::string_view bytes, WallTime now);

  [[nodiscard]] std::optional<WallTime> time() const { return time_; }
  // Adds the last line to the summary of a stall that only silence shows.
  void quote_in_stall(Attempt& attempt) const;

 private:
  std::optional<WallTime> time_;
  std::string line_;
};

}  // namespace nanwatch
