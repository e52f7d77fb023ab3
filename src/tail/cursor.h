#pragma once

#include <boost/describe/class.hpp>
#include <cstdint>
#include <string>

namespace nanwatch {

// How far a log has been read, and enough to tell whether a file is still that log. Plain data,
// saved with the records. Inodes are reused and differ between hosts, so the bytes just before
// the offset decide; the inode only helps to find a file that was renamed.
struct Cursor {
  std::string path;
  std::uint64_t inode = 0;
  std::int64_t offset = 0;
  std::uint32_t tail_length = 0;
  std::uint64_t tail_hash = 0;
  bool compressed = false;   // Then `offset` stays 0 until the whole file has been decoded.
  std::int64_t decoded = 0;  // Bytes of text delivered.
};
BOOST_DESCRIBE_STRUCT(Cursor, (),
                      (path, inode, offset, tail_length, tail_hash, compressed, decoded))

}  // namespace nanwatch
