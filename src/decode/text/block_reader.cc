#include "decode/text/block_reader.h"

#include <utility>

#include "decode/text/fallback/unread_lines.h"
#include "decode/text/streams.h"
#include "util/text.h"

namespace nanwatch {
namespace {

constexpr int kMostStrangers = 4;
constexpr std::size_t kMaxBlockBytes = 16384;

}  // namespace

void BlockReader::open(const RecordAssembler::Found& heading) {
  ProcessOutput& stream = stream_of(state_, heading.prefix);
  close(stream);
  ++state_.open_blocks;
  state_.holds_no_record = false;
  stream.block =
      OpenBlock{.heading = {std::string(trimmed(heading.text)), heading.line, heading.prefix},
                .format = heading.entry.format->name};
}

bool BlockReader::add(std::string_view text, const LinePrefix& prefix) {
  ProcessOutput& stream = stream_of(state_, prefix);
  if (!stream.block) return false;
  OpenBlock& block = *stream.block;
  Match head;
  const auto entry = rule_of(block, head);
  if (!entry || !entry->record->block || !entry->record->block->found_in(text) ||
      block.values.size() + text.size() > kMaxBlockBytes) {
    if (++block.strangers > kMostStrangers) close(stream);
    return false;
  }
  // A line can be wrapped between a name and its value.
  const char last = (block.values.empty() ? block.heading.text : block.values).back();
  block.values += last == ':' || last == '=' ? " " : ", ";
  block.values += trimmed(text);
  block.pending = true;
  state_.holds_no_record = false;
  block.strangers = 0;
  return true;
}

void BlockReader::flush(ProcessOutput& stream) {
  if (!stream.block || !std::exchange(stream.block->pending, false)) return;
  OpenBlock& block = *stream.block;
  Match head;
  const auto entry = rule_of(block, head);
  const std::string text = block.heading.text + block.values;
  RecordReader::Result result;
  if (!entry || !reader_.read(*entry, head, std::string_view(text).substr(head.end), result))
    return;
  assembler_.add_whole_record({*entry, block.heading.prefix.or_default(), block.heading.line, text},
                              result);
  block.values.clear();
  block.delivered = true;
}

void BlockReader::close(ProcessOutput& stream) {
  flush(stream);
  if (!stream.block) return;
  --state_.open_blocks;
  if (!stream.block->delivered) {
    const HeldText& heading = stream.block->heading;
    const std::string text = heading.text + stream.block->values;
    assembler_.pass_over(heading.line, text);
    note_unread(state_, catalog_.line_shapes(), heading.line, text);
  }
  stream.block.reset();
}

// Found by the heading each time, since the parser files may change while a block is saved.
std::optional<Catalog::Entry> BlockReader::rule_of(const OpenBlock& block, Match& head) const {
  const Format* format = catalog_.find(block.format);
  if (format == nullptr) return std::nullopt;
  for (const RecordRule& rule : format->records) {
    if (rule.block && rule.pattern.find(block.heading.text, 0, head)) {
      return Catalog::Entry{.format = format, .record = &rule};
    }
  }
  return std::nullopt;
}

}  // namespace nanwatch
