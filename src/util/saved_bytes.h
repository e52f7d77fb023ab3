#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "util/json.h"

// The bytes of saved state. They are CBOR (RFC 8949), which unlike JSON text holds NaN and bytes
// that are not UTF-8. No tree is made on the way in or out: it would take ten times the memory.
namespace nanwatch::saved {

class Writer {
 public:
  void put(bool value);
  void put(std::int64_t value);
  void put(std::uint64_t value);
  void put(double value);
  void put(std::string_view value);
  void put_tree(const Json& tree);
  void begin_object() { bytes += '\xBF'; }
  void begin_list() { bytes += '\x9F'; }
  void end() { bytes += '\xFF'; }
  void end_item() {
    if (bytes.size() < kPieceBytes || !take_piece) return;
    take_piece(bytes);
    bytes.clear();
  }

  static constexpr std::size_t kPieceBytes = 1 << 20;

  std::string bytes;
  // If set, it gets the bytes so far whenever there are many, and `bytes` holds only the rest.
  std::function<void(std::string_view)> take_piece;

 private:
  void put_head(std::uint8_t type, std::uint64_t number);
  void put_bytes(std::uint8_t first, std::uint64_t rest, int count);
};

// Reads what a Writer wrote, and no other CBOR. Each call throws Error for anything else.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  void get(bool& value);
  void get(std::int64_t& value);
  void get(std::uint64_t& value);
  void get(double& value);
  [[nodiscard]] std::string_view text();
  // Starts on an object or a list, and returns whether it has a first item.
  [[nodiscard]] bool begin();
  // Whether that has another. If not, it has been left.
  [[nodiscard]] bool more();
  // The bytes of the next value, with all that is in it.
  [[nodiscard]] std::string_view whole_value();
  void expect_end() const;

 private:
  struct Head {
    std::uint8_t first = 0;
    std::uint64_t number = 0;
  };

  [[nodiscard]] Head head();
  std::string_view take(std::uint64_t count);

  std::string_view rest_;
};

}  // namespace nanwatch::saved
