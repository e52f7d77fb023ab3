#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "decode/text/line_splitter.h"
#include "decode/text/shortcuts/known_lines.h"

namespace nanwatch {

// Splits a large piece of a log into lines and recalls them on other threads, a few blocks ahead of
// the parser. The parser still takes every line in order, so the result is that of one thread.
class ReadAhead {
 public:
  struct Sharing {
    std::size_t helpers = 0;
    std::size_t block_bytes = std::size_t{16} * 1024;
  };
  // The second is null for a line that was not recalled.
  using Sink = std::function<void(const Line&, KnownLine*)>;

  // `reader` and `known` are the calling thread's. Each piece starts with what they have learnt.
  ReadAhead(const Catalog& catalog, LayoutTable& layouts, RecordReader& reader, KnownLines& known)
      : catalog_(catalog), layouts_(layouts), reader_(reader), known_(known) {}

  // As lines.feed(), for bytes that begin and end between two lines.
  void feed(std::string_view bytes, const KnownLines::Context& context, Sharing sharing,
            LineSplitter& lines, InputCounts& input, const Sink& sink);

 private:
  struct alignas(128) Helper {
    Helper(const Catalog& catalog, LayoutTable& layouts)
        : reader(catalog, layouts), known(catalog, reader, KnownLines::Memory::kOwn) {}

    RecordReader reader;
    KnownLines known;
  };
  struct ReadLine {
    Line line;  // Its number counts from the block's start.
    KnownLine* known = nullptr;
    std::size_t bytes_in_use = 0;
  };
  // Apart from its neighbours, which other threads are writing.
  struct alignas(128) Block {
    std::vector<ReadLine> lines;
    std::vector<std::unique_ptr<KnownLine>> known;  // Used again, so not all are this block's.
    std::list<std::string> cleaned;                 // The lines that are not as in the bytes.
    LineSplitter splitter;
    InputCounts input;
    bool is_read = false;
  };
  struct Piece;

  static void read_block(std::string_view bytes, const KnownLines::Context& context,
                         KnownLines& known, Block& block);
  void help(Piece& piece, KnownLines& known);
  // Reads the next block that nobody has, unless that is too far ahead.
  bool read_next(Piece& piece, KnownLines& known, std::unique_lock<std::mutex>& lock);
  // Null after the last. The one before it is given up.
  [[nodiscard]] Block* next_block(Piece& piece);

  const Catalog& catalog_;
  LayoutTable& layouts_;
  RecordReader& reader_;
  KnownLines& known_;
  std::vector<std::unique_ptr<Helper>> helpers_;
  std::vector<Block> ring_;
};

}  // namespace nanwatch
