#pragma once

#include <cstdint>
#include <string_view>

namespace nanwatch {

// These hashes are saved in databases, so unlike std::hash they must never change.

[[nodiscard]] constexpr std::uint64_t stable_hash(std::string_view bytes) {  // FNV-1a
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
  return hash;
}

[[nodiscard]] constexpr std::uint64_t mixed_in(std::uint64_t hash, std::uint64_t word) {
  hash = (hash ^ word) * 0x9E3779B97F4A7C15;
  return hash ^ (hash >> 29);
}

}  // namespace nanwatch
