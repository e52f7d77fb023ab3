#pragma once

#include <bit>
#include <boost/crc.hpp>
#include <cstdint>
#include <string>
#include <string_view>

// TensorBoard's records, for tests.
namespace nanwatch::events {

template <typename Number>
std::string bytes_of(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof(number)};
}

inline std::string varint(std::uint64_t number) {
  std::string bytes;
  for (; number >= 128; number >>= 7) bytes += static_cast<char>(number | 128);
  return bytes + static_cast<char>(number);
}

inline std::string nested(int field, std::string_view bytes) {
  return varint(field << 3 | 2).append(varint(bytes.size())).append(bytes);
}

inline std::string with_checksum(std::string_view bytes) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return std::string(bytes) +
         bytes_of(std::rotr(static_cast<std::uint32_t>(crc.checksum()), 15) + 0xa282ead8U);
}

inline std::string framed(std::string_view event) {
  return with_checksum(bytes_of<std::uint64_t>(event.size())) + with_checksum(event);
}

// `fields` are those of a Summary.Value, after its tag.
inline std::string value(std::string_view tag, int step, const std::string& fields) {
  return framed('\x09' + bytes_of(1.9e9 + step) + '\x10' + varint(step) +
                nested(5, nested(1, nested(1, tag) + fields)));
}

inline std::string scalar(std::string_view tag, int step, double number) {
  return value(tag, step, '\x15' + bytes_of(static_cast<float>(number)));
}

}  // namespace nanwatch::events
