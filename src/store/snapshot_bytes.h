#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace nanwatch {

// A snapshot while it waits for the store. That of a log with 100,000 ranks is over 100 MB, so all
// but its end is kept compressed, and is read a piece at a time.
class SnapshotBytes {
 public:
  void add_piece(std::string_view piece);
  void for_each_piece(const std::function<void(std::string_view)>& take) const;
  [[nodiscard]] std::string whole() const;
  [[nodiscard]] std::size_t room_taken() const;

  std::string end;  // All of a small snapshot.

 private:
  std::vector<std::string> compressed_;
};

}  // namespace nanwatch
