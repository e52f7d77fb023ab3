#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "ingest/run_decoders.h"
#include "tail/discovery.h"
#include "tail/follower.h"

namespace nanwatch {

// What the first records of a log say about its run.
struct LogStart {
  enum class Kind {
    kNoLog,  // No decoder takes it.
    kNoRecords,
    kConsole,
    kMetrics
  };

  [[nodiscard]] bool has_records() const { return kind >= Kind::kConsole; }
  // Whether this begins well past where `other` does, as after a resume from a checkpoint.
  [[nodiscard]] bool goes_on_from(const LogStart& other) const;
  [[nodiscard]] bool is_copy_of(const LogStart& other) const {
    return last_loss && last_loss == other.last_loss && last == other.last;
  }

  Kind kind = Kind::kNoRecords;
  bool troubled = false;  // It has a message that `why` could answer from without a record.
  std::string decoder;
  int records = 0;  // So far, of the same kind as the first.
  Position first;
  double steps_apart = 0;  // The most that two records are; 0 when that is not known.
  double epochs_apart = 0;
  Position last;  // Of those records. With its loss, it tells a copy from a run with the same seed.
  std::optional<double> last_loss;
  std::optional<Rank> only_rank;  // Every record names this one.
};

// Reads one log only as far as its first few records. Use it from one thread at a time.
class LogStartReader : RecordSink {
 public:
  LogStartReader(const FoundLog& log, FileSystem& files);

  // Goes on from the last call, by a few megabytes at most. Once there are enough records, or it
  // is no log, the file is not opened again.
  void read_on(const RunDecoders& decoders, std::span<char> buffer);
  [[nodiscard]] const LogStart& start() const { return start_; }

 private:
  void on_record(const Record& record) override;
  void on_event(const Event& event) override;
  [[nodiscard]] bool knows_enough() const;

  Cursor cursor_;
  std::unique_ptr<Follower> follower_;  // Null once `start_` is final.
  std::unique_ptr<Decoder> decoder_;
  LogStart start_;
  RecordKind counted_ = RecordKind::kTrain;
};

}  // namespace nanwatch
