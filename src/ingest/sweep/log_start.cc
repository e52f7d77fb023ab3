#include "ingest/sweep/log_start.h"

#include <algorithm>

#include "decode/text/text_decoder.h"

namespace nanwatch {
namespace {

constexpr std::size_t kSliceBytes = 1024;
constexpr std::size_t kMostBytesAtOnce = 4 << 20;
constexpr int kEnoughRecords = 4;
// Two fresh starts are one record apart when only one of them logs step 0.
constexpr double kRecordsPastAStart = 1.5;

}  // namespace

bool LogStart::goes_on_from(const LogStart& other) const {
  const double steps = std::max(steps_apart, other.steps_apart);
  const double epochs = std::max(epochs_apart, other.epochs_apart);
  if (first.step && other.first.step && steps > 0 &&
      static_cast<double>(*first.step - *other.first.step) > kRecordsPastAStart * steps) {
    return true;
  }
  return first.epoch && other.first.epoch && (steps > 0 || epochs > 0) &&
         *first.epoch - *other.first.epoch > kRecordsPastAStart * epochs;
}

LogStartReader::LogStartReader(const FoundLog& log, FileSystem& files)
    : cursor_{.path = log.path},
      follower_(std::make_unique<Follower>(
          files, log.network ? Follower::Medium::kNetwork : Follower::Medium::kLocal)) {}

void LogStartReader::read_on(const RunDecoders& decoders, std::span<char> buffer) {
  for (std::size_t read = 0; follower_ && read < kMostBytesAtOnce; read += buffer.size()) {
    const Chunk chunk = follower_->read(cursor_, buffer);
    if (chunk.outcome == Chunk::Outcome::kRewritten) cursor_ = {.path = cursor_.path};
    if (chunk.outcome != Chunk::Outcome::kRead || chunk.bytes.empty()) return;
    cursor_ = chunk.cursor;
    if (!decoder_) start_.decoder = decoders.choose(cursor_.path, chunk.bytes, false);
    if (start_.decoder.empty()) start_.kind = LogStart::Kind::kNoLog;
    if (!decoder_ && !knows_enough()) decoder_ = decoders.open(start_.decoder, cursor_.path, {});
    for (std::size_t at = 0; at < chunk.bytes.size() && !knows_enough(); at += kSliceBytes)
      decoder_->feed(chunk.bytes.substr(at, kSliceBytes), *this);
    if (knows_enough()) {
      follower_.reset();
      decoder_.reset();
    } else if (!chunk.more) {
      return decoder_->settle(*this);
    }
  }
}

bool LogStartReader::knows_enough() const {
  return start_.kind == LogStart::Kind::kNoLog || start_.records >= kEnoughRecords;
}

void LogStartReader::on_record(const Record& record) {
  const Worker& worker = record.worker;
  const std::optional<Rank> rank = worker.rank_is_presumed ? std::nullopt : worker.rank;
  const RecordKind kind = record.layout->kind;
  // A validation before the first step says little about where training began.
  if (start_.records == 0 || (kind == RecordKind::kTrain && counted_ != kind)) {
    start_ = {.kind = start_.decoder == kTextDecoder ? LogStart::Kind::kConsole
                                                     : LogStart::Kind::kMetrics,
              .troubled = start_.troubled,
              .decoder = start_.decoder,
              .first = record.position,
              .last = record.position,
              .only_rank = rank};
    counted_ = kind;
  }
  if (kind != counted_) return;
  if (rank != start_.only_rank) start_.only_rank.reset();
  // Many ranks' copies of one step do not show how far apart steps are.
  if (start_.records > 0 && record.position.known() && record.position == start_.last) return;
  if (knows_enough()) return;
  ++start_.records;
  const Position& now = record.position;
  const auto steps = static_cast<double>(steps_between(start_.last, now).value_or(0));
  start_.steps_apart = std::max(start_.steps_apart, steps);
  if (start_.last.epoch && now.epoch)
    start_.epochs_apart = std::max(start_.epochs_apart, *now.epoch - *start_.last.epoch);
  start_.last = now;
  start_.last_loss = record.value(record.layout->primary);
}

void LogStartReader::on_event(const Event& event) {
  start_.troubled = start_.troubled || is_nonfinite(event.kind) ||
                    (is_ending(event.kind) && event.kind != EventKind::kFinished);
}

}  // namespace nanwatch
