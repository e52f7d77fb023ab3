#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <string_view>
#include <thread>
#include <vector>

#include "decode/text/line_prefix.h"
#include "decode/text/record_reader.h"
#include "decode/text/shortcuts/line_start_cache.h"

namespace nanwatch {

// A training line whose start and shape the caches know. What it holds depends on no other line.
struct FamiliarLine {
  std::string_view line;
  std::string_view from_head;
  const Catalog::Entry* entry = nullptr;
  LinePrefix prefix;
  RecordReader::Result result;
};

// Reads the familiar lines of a large piece of a log on other threads, a few blocks ahead of the
// parser. The parser still takes every line in order, so the result is that of one thread.
class ReadAhead {
 public:
  struct Sharing {
    std::size_t helpers = 0;
    std::size_t block_bytes = std::size_t{64} * 1024;
  };

  // It copies the caches. `bytes` and `file` must outlive it.
  ReadAhead(std::string_view bytes, const LinePrefix& file, const LineStartCache& line_starts,
            const RecordReader& reader, Sharing sharing);
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;
  ~ReadAhead();

  // Null unless `line` is a view of a familiar line in the bytes. Ask for lines in their order.
  // The result lasts until the next call.
  [[nodiscard]] FamiliarLine* find(std::string_view line);

 private:
  struct Caches {
    LineStartCache line_starts;
    RecordReader reader;
  };
  // The lines that begin in one stretch of the bytes.
  struct Block {
    std::deque<FamiliarLine> lines;  // Used again and again, so only `count` are this block's.
    std::size_t count = 0;
    std::size_t number = SIZE_MAX;  // Set once it has been read.
  };

  void help(Caches caches);
  // Reads the next block that nobody has, unless that is too far ahead.
  bool read_next(Caches& caches, std::unique_lock<std::mutex>& lock);
  void read_block(std::size_t number, Caches& caches, Block& block) const;
  void move_to(std::size_t number);

  std::string_view bytes_;
  const LinePrefix& file_;
  std::size_t block_bytes_;
  Caches own_caches_;
  std::vector<Block> ring_;
  Block* block_ = nullptr;
  std::size_t next_line_ = 0;

  std::mutex mutex_;
  std::condition_variable has_room_;
  std::condition_variable is_read_;
  std::size_t wanted_ = 0;  // The block that the parser is in.
  std::size_t taken_ = 0;   // How many have been handed out.
  bool ending_ = false;
  std::vector<std::jthread> helpers_;  // Last, so that they end first.
};

}  // namespace nanwatch
