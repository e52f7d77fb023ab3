#include "decode/text/shortcuts/read_ahead.h"

#include <bit>

namespace nanwatch {
namespace {

constexpr std::size_t kBlocksAhead = 8;

}  // namespace

ReadAhead::ReadAhead(std::string_view bytes, const LinePrefix& file,
                     const LineStartCache& line_starts, const RecordReader& reader, Sharing sharing)
    : bytes_(bytes),
      file_(file),
      block_bytes_(sharing.block_bytes),
      own_caches_{line_starts, reader},
      ring_(kBlocksAhead) {
  for (std::size_t helper = 0; helper < sharing.helpers; ++helper)
    helpers_.emplace_back(&ReadAhead::help, this, own_caches_);
}

ReadAhead::~ReadAhead() {
  const std::scoped_lock lock(mutex_);
  ending_ = true;
  has_room_.notify_all();
}

void ReadAhead::help(Caches caches) {
  std::unique_lock lock(mutex_);
  while (!ending_ && taken_ * block_bytes_ < bytes_.size()) {
    if (!read_next(caches, lock)) has_room_.wait(lock);
  }
}

bool ReadAhead::read_next(Caches& caches, std::unique_lock<std::mutex>& lock) {
  if (taken_ >= wanted_ + ring_.size() || taken_ * block_bytes_ >= bytes_.size()) return false;
  const std::size_t number = taken_++;
  Block& block = ring_[number % ring_.size()];
  lock.unlock();
  read_block(number, caches, block);
  lock.lock();
  block.number = number;
  is_read_.notify_one();
  return true;
}

void ReadAhead::read_block(std::size_t number, Caches& caches, Block& block) const {
  block.count = 0;
  // Each line follows a newline. That leaves the very first to the parser.
  const std::string_view own = bytes_.substr(0, (number + 1) * block_bytes_ - 1);
  std::size_t end = own.find('\n', std::max<std::size_t>(number * block_bytes_, 1) - 1);
  while (end < own.size()) {
    const std::size_t begin = end + 1;
    end = bytes_.find('\n', begin);
    const std::string_view line = bytes_.substr(begin, end - begin);
    const LineStart* start = caches.line_starts.recall(line);
    if (start == nullptr) continue;
    if (block.count == block.lines.size()) block.lines.emplace_back();
    FamiliarLine& read = block.lines[block.count];
    read.line = line;
    read.from_head = line.substr(start->head_at);
    read.entry = start->entry;
    read.result.record = {};
    if (!caches.reader.read_familiar(*start->entry, start->head,
                                     read.from_head.substr(start->head.end), read.result))
      continue;
    read.prefix = file_;
    for (const auto& [rule, match] : start->prefixes) read.prefix.take(*rule, match);
    ++block.count;
  }
}

// One block at a time, so that no slot of the ring is handed out while it is still being filled.
void ReadAhead::move_to(std::size_t number) {
  std::unique_lock lock(mutex_);
  for (;; ++wanted_) {
    // Waking a helper costs more than a block, so it is left until there is room for several.
    if (taken_ <= wanted_ + ring_.size() / 2) has_room_.notify_all();
    block_ = &ring_[wanted_ % ring_.size()];
    while (block_->number != wanted_) {
      if (!read_next(own_caches_, lock)) is_read_.wait(lock);
    }
    if (wanted_ == number) break;
  }
  next_line_ = 0;
}

FamiliarLine* ReadAhead::find(std::string_view line) {
  const std::size_t offset =
      std::bit_cast<std::uintptr_t>(line.data()) - std::bit_cast<std::uintptr_t>(bytes_.data());
  if (offset >= bytes_.size()) return nullptr;
  if (block_ == nullptr || offset >= (wanted_ + 1) * block_bytes_) move_to(offset / block_bytes_);
  for (; next_line_ < block_->count; ++next_line_) {
    FamiliarLine& read = block_->lines[next_line_];
    if (read.line.data() < line.data()) continue;
    return read.line.data() == line.data() && read.line.size() == line.size() ? &read : nullptr;
  }
  return nullptr;
}

}  // namespace nanwatch
