#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "ingest/run_decoders.h"
#include "store/log_state.h"
#include "store/rows.h"
#include "tail/follower.h"

namespace nanwatch {

// One log on its way from bytes to summaries and rows: the pipeline that `why` and `watch` share.
// Different logs can be fed on different threads.
class LogFile {
 public:
  static constexpr std::string_view kNotALog =
      "it is not text, nor text compressed with gzip, zstd, xz or bzip2";

  LogFile(LogState saved, const RunDecoders& decoders, std::shared_ptr<Follower> reader,
          bool keep_rows);

  // Takes a chunk whose outcome is kRead. False, with nothing taken, when no decoder accepts the
  // file.
  [[nodiscard]] bool feed(const Chunk& chunk, const ReadTime& time);
  // As Decoder's.
  void settle(const ReadTime& time);
  void finish(const ReadTime& time);

  // Keeps the decoder as its saved state, in a fifth of the room, until it is next needed.
  void pack();

  void stop_keeping_rows() {
    keep_rows_ = false;
    rows = {};
  }

  [[nodiscard]] const std::string& path() const { return state.cursor.path; }
  [[nodiscard]] const DecodeReport& report() const { return report_; }
  // `state` with the decoder's.
  [[nodiscard]] Snapshot snapshot();

  LogState state;
  Rows rows;                           // Not yet handed to the store.
  std::shared_ptr<Follower> follower;  // Null once nothing more will be read.
  bool named = false;
  bool pipe = false;
  bool network = false;
  bool appeared = false;     // It was not there when the daemon first looked.
  bool unsaved = false;      // The state differs from the one that the store was last given.
  std::int64_t dropped = 0;  // Records to be read again when the store has caught up.
  std::int64_t unread = 0;
  ReadTime last_read;   // Reading the same bytes again with this gives the same segments.
  std::string problem;  // Why the last read failed.

 private:
  void unpack();
  void decode(const ReadTime& time, const std::function<void(RecordSink&)>& step);

  const RunDecoders& decoders_;
  std::unique_ptr<Decoder> decoder_;  // Null until the log has bytes, and while it is packed.
  DecodeReport report_;
  std::uint32_t snapshot_end_bytes_ = 0;  // Of the last one.
  bool keep_rows_;
};

}  // namespace nanwatch
