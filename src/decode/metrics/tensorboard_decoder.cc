#include <isa-l/crc.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "decode/metrics/metric_format.h"
#include "decode/metrics/tensorboard_event.h"

namespace nanwatch {

// A record is its length in 8 bytes, their checksum in 4, an event, and the event's checksum in 4.
struct EventFileState {
  std::string pending;        // The start of a record.
  std::uint64_t to_skip = 0;  // The rest of a record that is too large to hold.
  bool searching = false;     // For the next sound record, after damage.
  InputCounts input;          // Its lines are records.
  StepGatherer::State step;
};
BOOST_DESCRIBE_STRUCT(EventFileState, (), (pending, to_skip, searching, input, step))

namespace {

constexpr std::size_t kLengthBytes = 8;
constexpr std::size_t kChecksumBytes = 4;
constexpr std::size_t kHeaderBytes = kLengthBytes + kChecksumBytes;
// Larger ones are images and graphs.
constexpr std::uint64_t kLargestEventBytes = std::uint64_t{8} << 20;

template <typename Number>
Number little_endian_at(std::string_view bytes, std::size_t at) {
  static_assert(std::endian::native == std::endian::little);
  Number number = 0;
  std::memcpy(&number, bytes.data() + at, sizeof(number));
  return number;
}

std::uint32_t masked_crc32c(const void* bytes, std::size_t length) {
  // It only reads, whatever its signature says.
  auto* data = static_cast<unsigned char*>(const_cast<void*>(bytes));
  return std::rotr(~crc32_iscsi(data, static_cast<int>(length), UINT32_MAX), 15) + 0xa282ead8U;
}

// Whether the first `length` bytes are followed by their checksum.
bool has_checksum(std::string_view bytes, std::size_t length) {
  return masked_crc32c(bytes.data(), length) == little_endian_at<std::uint32_t>(bytes, length);
}

bool starts_with_header(std::string_view bytes) {
  // Nearly every record is one short scalar.
  static const auto kOfShortLengths = [] {
    std::array<std::uint32_t, 256> checksums{};
    for (std::uint64_t length = 0; length < checksums.size(); ++length)
      checksums[length] = masked_crc32c(&length, kLengthBytes);
    return checksums;
  }();
  const auto length = little_endian_at<std::uint64_t>(bytes, 0);
  if (length < kOfShortLengths.size())
    return kOfShortLengths[length] == little_endian_at<std::uint32_t>(bytes, kLengthBytes);
  return length <= UINT32_MAX && has_checksum(bytes, kLengthBytes);
}

class TensorBoardDecoder final : public Decoder {
 public:
  TensorBoardDecoder(MetricFile file, EventFileState state)
      : state_(std::move(state)),
        gatherer_(std::move(file.file), file.layouts, std::exchange(state_.step, {})) {}

  void feed(std::string_view bytes, RecordSink& sink) override {
    state_.pending += bytes;
    state_.pending.erase(0, state_.pending.size() - read_records(state_.pending, sink).size());
  }

  void settle(RecordSink& sink) override { gatherer_.flush(sink); }

  // A short last record is still being written, unless sound ones lie inside what it claims.
  void finish(RecordSink& sink) override {
    const std::string pending = std::exchange(state_.pending, {});
    for (std::string_view rest = pending; rest.size() > kHeaderBytes;) {
      rest.remove_prefix(1);
      if (!starts_with_header(rest)) continue;
      pass_over("it was cut short", sink);
      rest = read_records(rest, sink);
    }
    gatherer_.flush(sink);
  }

  [[nodiscard]] DecodeReport report() const override {
    return metric_report(state_.input, state_.input.lines, !state_.pending.empty(), gatherer_);
  }

  [[nodiscard]] saved::Any save() const override { return saved_with_step(state_, gatherer_); }

 private:
  // Returns what is left for later.
  std::string_view read_records(std::string_view bytes, RecordSink& sink) {
    while (true) {
      const auto skipped = std::min<std::uint64_t>(state_.to_skip, bytes.size());
      bytes.remove_prefix(skipped);
      state_.to_skip -= skipped;
      if (bytes.size() < kHeaderBytes) return bytes;
      const auto length = little_endian_at<std::uint64_t>(bytes, 0);
      const std::uint64_t size = kHeaderBytes + length + kChecksumBytes;
      const bool has_header = starts_with_header(bytes);
      if (has_header && length <= kLargestEventBytes && bytes.size() < size) return bytes;
      if (!has_header ||
          (length <= kLargestEventBytes && !has_checksum(bytes.substr(kHeaderBytes), length))) {
        // If it was torn, the next record begins inside it.
        pass_over("its checksum is wrong", sink);
        state_.to_skip = 1;
        continue;
      }
      state_.searching = false;
      state_.to_skip = size;
      ++state_.input.lines;
      if (length <= kLargestEventBytes) {
        read_event(bytes.substr(kHeaderBytes, length), sink);
      } else {
        ++state_.input.unrecognised_lines;
      }
    }
  }

  void read_event(std::string_view message, RecordSink& sink) {
    constexpr double kLatestTime = 1e11;
    constexpr std::int64_t kLargestStep = 1'000'000'000'000'000;
    if (!event_.parse(message)) {
      ++state_.input.unrecognised_lines;
      return gatherer_.report_damage(state_.input.lines, "it is not an event", sink);
    }
    StepGatherer::Place place{
        .position = {.step = std::clamp<std::int64_t>(event_.step, 0, kLargestStep)},
        .line = state_.input.lines};
    if (event_.wall_time > 0 && event_.wall_time < kLatestTime) {
      place.time = LogTime(
          std::chrono::duration_cast<Duration>(std::chrono::duration<double>(event_.wall_time)));
    }
    for (const auto& [tag, value] : event_.scalars) {
      if (const auto name = gatherer_.id_of(tag)) gatherer_.add(place, *name, value, sink);
    }
  }

  void pass_over(std::string_view problem, RecordSink& sink) {
    if (std::exchange(state_.searching, true)) return;
    ++state_.input.unrecognised_lines;
    gatherer_.report_damage(++state_.input.lines, problem, sink);
  }

  EventFileState state_;
  StepGatherer gatherer_;
  TensorBoardEvent event_;
};

}  // namespace

MetricFormat tensorboard_format() {
  return {.name = "tensorboard",
          .accepts =
              [](const MetricNames&, bool by_name, std::string_view start) {
                return by_name || (start.size() >= kHeaderBytes && starts_with_header(start));
              },
          .open = [](MetricFile file, saved::Any state) -> std::unique_ptr<Decoder> {
            return std::make_unique<TensorBoardDecoder>(std::move(file),
                                                        std::move(state.as<EventFileState>()));
          },
          .file_is_one_launch = true};
}

}  // namespace nanwatch
