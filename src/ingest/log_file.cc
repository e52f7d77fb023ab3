#include "ingest/log_file.h"

#include <utility>

#include "detect/summary/validation_stand_in.h"

namespace nanwatch {

LogFile::LogFile(LogState saved, const RunDecoders& decoders, std::shared_ptr<Follower> reader,
                 bool keep_rows)
    : state(std::move(saved)),
      follower(std::move(reader)),
      decoders_(decoders),
      keep_rows_(keep_rows) {
  if (state.decoder.empty()) return;
  unpack();
  report_ = decoder_->report();
}

void LogFile::pack() {
  if (decoder_) state.decoder_state = std::exchange(decoder_, nullptr)->save();
}

void LogFile::unpack() {
  if (!decoder_)
    decoder_ = decoders_.open(state.decoder, path(), std::exchange(state.decoder_state, {}));
}

bool LogFile::feed(const Chunk& chunk, const ReadTime& time) {
  if (state.decoder.empty() && !chunk.bytes.empty()) {
    state.decoder = decoders_.choose(chunk.cursor.path, chunk.bytes, named);
    if (state.decoder.empty()) return false;
  }
  unsaved = unsaved || chunk.cursor.path != path() || chunk.cursor.offset != state.cursor.offset ||
            chunk.cursor.inode != state.cursor.inode;
  state.cursor = chunk.cursor;
  state.modified = chunk.modified;
  unread = chunk.unread;
  problem.clear();
  if (!chunk.bytes.empty())
    decode(time, [&](RecordSink& sink) { decoder_->feed(chunk.bytes, sink); });
  return true;
}

void LogFile::settle(const ReadTime& time) {
  if (report_.holding) decode(time, [this](RecordSink& sink) { decoder_->settle(sink); });
}

void LogFile::finish(const ReadTime& time) {
  if (report_.holding || report_.in_line)
    decode(time, [this](RecordSink& sink) { decoder_->finish(sink); });
}

Snapshot LogFile::snapshot() {
  if (decoder_) state.decoder_state = decoder_->save();
  Snapshot whole = encode_snapshot(state, snapshot_end_bytes_);
  snapshot_end_bytes_ = whole.bytes.end.size();
  if (decoder_) state.decoder_state = {};
  return whole;
}

void LogFile::decode(const ReadTime& time, const std::function<void(RecordSink&)>& step) {
  unpack();
  ValidationStandIn summarizer(decoders_.parsers_and_rules().rule_book(), state.summary,
                               state.of_validation, time, keep_rows_ ? &rows : nullptr);
  step(summarizer);
  last_read = time;
  report_ = decoder_->report();
  unsaved = true;
}

}  // namespace nanwatch
