#include "decode/text/shortcuts/read_ahead.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <thread>
#include <utility>

#include "util/error.h"
#include "util/parallel.h"

namespace nanwatch {
namespace {

constexpr std::size_t kBlocksAhead = 12;
constexpr std::size_t kLinesPrefetched = 3;
// A line takes far more room once it is read than the shortest ones take in the log.
constexpr std::size_t kMostLinesRecalled = 512;

// Another core has had it last, and the processor cannot guess which parts will be wanted. Asking
// for them to write to is an instruction that x86 compilers use only when told.
#ifdef __x86_64__
[[gnu::target("prfchw")]]
#endif
void prefetch(const KnownLine* known, std::size_t bytes) {
  constexpr std::size_t kCacheLine = alignof(KnownLine);
  for (std::size_t at = 0; at < bytes; at += kCacheLine)
    __builtin_prefetch(reinterpret_cast<const char*>(known) + at, 1);
  std::atomic_signal_fence(std::memory_order_seq_cst);  // Or g++ drops the call as doing nothing.
}

}  // namespace

struct ReadAhead::Piece {
  std::string_view unread;
  const KnownLines::Context& context;
  std::size_t block_bytes;

  std::mutex mutex;
  std::condition_variable has_room;
  std::condition_variable is_read;
  std::size_t taken = 0;   // Blocks that have been handed out to be read,
  std::size_t parsed = 0;  // and those that the parser has had, or has now.
};

void ReadAhead::feed(std::string_view bytes, const KnownLines::Context& context, Sharing sharing,
                     LineSplitter& lines, InputCounts& input, const Sink& sink) {
  ring_.resize(kBlocksAhead);
  Piece piece{bytes, context, sharing.block_bytes};
  std::vector<std::jthread> threads;
  for (std::size_t index = 0; index < sharing.helpers; ++index) {
    if (index == helpers_.size()) helpers_.push_back(std::make_unique<Helper>(catalog_, layouts_));
    Helper& helper = *helpers_[index];
    helper.reader.take_shapes_of(reader_);
    helper.known.take_starts_of(known_);
    start_helper(threads, [&](const std::stop_token& stop) {
      const std::stop_callback give_up(stop, [&] {
        const std::scoped_lock lock(piece.mutex);
        piece.unread = {};
        piece.has_room.notify_all();
      });
      help(piece, helper.known);
    });
  }
  while (Block* block = next_block(piece)) {
    for (ReadLine& read : block->lines) read.line.number += lines.newlines;
    for (std::size_t index = 0; index < block->lines.size(); ++index) {
      const ReadLine& ahead =
          block->lines[std::min(index + kLinesPrefetched, block->lines.size() - 1)];
      prefetch(ahead.known, ahead.bytes_in_use);
      __builtin_prefetch(ahead.line.text.data());
      sink(block->lines[index].line, block->lines[index].known);
    }
    lines.newlines += block->splitter.newlines;
    lines.after_return = block->splitter.after_return;
    input += block->input;
  }
}

void ReadAhead::help(Piece& piece, KnownLines& known) {
  std::unique_lock lock(piece.mutex);
  while (!piece.unread.empty()) {
    if (!read_next(piece, known, lock)) piece.has_room.wait(lock);
  }
}

bool ReadAhead::read_next(Piece& piece, KnownLines& known, std::unique_lock<std::mutex>& lock) {
  if (piece.unread.empty() || piece.taken + 1 >= piece.parsed + ring_.size()) return false;
  const std::size_t least = std::min(piece.block_bytes, piece.unread.size()) - 1;
  const std::string_view bytes = {
      piece.unread.begin(),
      std::find_if(piece.unread.begin() + least, piece.unread.end(), is_line_end) + 1};
  piece.unread.remove_prefix(bytes.size());
  Block& block = ring_[piece.taken++ % ring_.size()];
  block.is_read = false;
  lock.unlock();
  read_block(bytes, piece.context, known, block);
  lock.lock();
  block.is_read = true;
  piece.is_read.notify_one();
  return true;
}

void ReadAhead::read_block(std::string_view bytes, const KnownLines::Context& context,
                           KnownLines& known, Block& block) {
  block.lines.clear();
  block.cleaned.clear();
  block.splitter = {};
  block.input = {};
  // A copy, since the parser keeps writing beside the original.
  const LinePrefix outer = context.outer;
  const KnownLines::Context own{outer, context.usual};
  std::size_t recalled = 0;
  block.splitter.feed(bytes, block.input, [&](const Line& line) {
    ReadLine& read = block.lines.emplace_back();
    // Field by field: a wider load than the stores just before it has to wait for them.
    read.line = {{line.text.data(), line.text.size()}, line.number, line.returns, line.whole};
    const bool is_cleaned = std::less()(line.text.data(), bytes.data()) ||
                            !std::less()(line.text.data(), bytes.data() + bytes.size());
    if (is_cleaned) read.line.text = block.cleaned.emplace_back(line.text);
    if (recalled == kMostLinesRecalled) return;
    if (recalled == block.known.size()) block.known.push_back(std::make_unique<KnownLine>());
    try {
      known.recall(read.line.text, own, *block.known[recalled]);
    } catch (const Error&) {
      return;  // The parser meets the same fault in its patterns, and can report it.
    }
    if (block.known[recalled]->kind == KnownLine::Kind::kUnknown) return;
    read.known = block.known[recalled++].get();
    read.bytes_in_use = read.known->bytes_in_use();
    if (recalled + kLinesPrefetched < block.known.size())
      prefetch(block.known[recalled + kLinesPrefetched].get(), read.bytes_in_use);
  });
}

ReadAhead::Block* ReadAhead::next_block(Piece& piece) {
  std::unique_lock lock(piece.mutex);
  if (piece.parsed == piece.taken && piece.unread.empty()) return nullptr;
  const std::size_t number = piece.parsed++;
  // Waking a helper costs more than a block, so it is left until there is room for several.
  if (piece.taken <= number + ring_.size() / 2) piece.has_room.notify_all();
  Block& block = ring_[number % ring_.size()];
  while (piece.taken <= number || !block.is_read) {
    if (!read_next(piece, known_, lock)) piece.is_read.wait(lock);
  }
  return &block;
}

}  // namespace nanwatch
