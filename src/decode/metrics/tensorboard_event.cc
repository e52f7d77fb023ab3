#include "decode/metrics/tensorboard_event.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <bit>
#include <cmath>
#include <cstring>

namespace nanwatch {
namespace {

using WireFormat = google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;

// The field numbers and data types of TensorBoard's event.proto, summary.proto and tensor.proto.
constexpr int kEventWallTime = 1, kEventStep = 2, kEventSummary = 5;
constexpr int kSummaryValue = 1;
constexpr int kValueTag = 1, kValueSimple = 2, kValueTensor = 8;
constexpr int kTensorType = 1, kTensorShape = 2, kTensorContent = 4, kTensorFloats = 5,
              kTensorDoubles = 6, kTensorInts = 7, kTensorLongs = 10, kTensorHalves = 13;
constexpr int kShapeDimension = 2, kDimensionSize = 1;
constexpr int kFloat = 1, kDouble = 2, kInt32 = 3, kInt64 = 9, kBfloat16 = 14, kHalf = 19;

struct WireField {
  int number = 0;
  std::uint64_t bits = 0;  // Of a number.
  std::string_view bytes;  // Of a string, a message or a packed list.
};

CodedInputStream stream_of(std::string_view bytes) {
  return CodedInputStream(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                          static_cast<int>(bytes.size()));
}

// Generated classes would copy every tag and image; this only points at them.
template <typename Take>
bool for_each_field(std::string_view message, const Take& take) {
  CodedInputStream input = stream_of(message);
  while (static_cast<std::size_t>(input.CurrentPosition()) < message.size()) {
    const std::uint32_t tag = input.ReadTag();
    WireField field{.number = WireFormat::GetTagFieldNumber(tag)};
    std::uint32_t word = 0;
    bool read = false;
    switch (WireFormat::GetTagWireType(tag)) {
      case WireFormat::WIRETYPE_VARINT:
        read = tag != 0 && input.ReadVarint64(&field.bits);
        break;
      case WireFormat::WIRETYPE_FIXED64:
        read = input.ReadLittleEndian64(&field.bits);
        break;
      case WireFormat::WIRETYPE_FIXED32:
        read = input.ReadLittleEndian32(&word);
        field.bits = word;
        break;
      case WireFormat::WIRETYPE_LENGTH_DELIMITED:
        read = input.ReadVarint32(&word);
        field.bytes = message.substr(input.CurrentPosition(), word);
        read = read && field.bytes.size() == word && input.Skip(static_cast<int>(word));
        break;
      default:
        break;
    }
    if (!read) return false;
    take(field);
  }
  return true;
}

float float_of(std::uint64_t bits) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
}

double half_of(std::uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<double>(bits & 1023);
  const double size = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                      : exponent == 0 ? std::ldexp(fraction, -24)
                                      : std::ldexp(fraction + 1024, exponent - 25);
  return (bits & 0x8000) != 0 ? -size : size;
}

bool holds_one_element(std::string_view shape) {
  bool one = true;
  for_each_field(shape, [&](const WireField& dimension) {
    if (dimension.number != kShapeDimension) return;
    std::uint64_t size = 0;
    for_each_field(dimension.bytes, [&](const WireField& field) {
      if (field.number == kDimensionSize) size = field.bits;
    });
    one = one && size == 1;
  });
  return one;
}

std::optional<double> scalar_in_tensor(std::string_view tensor) {
  std::uint64_t type = 0;
  bool is_scalar = true;
  std::optional<std::uint64_t> bits;
  for_each_field(tensor, [&](WireField field) {
    const int number = field.number;
    if (number == kTensorType) type = field.bits;
    if (number == kTensorShape) is_scalar = holds_one_element(field.bytes);
    if (number == kTensorContent || number == kTensorFloats || number == kTensorDoubles) {
      static_assert(std::endian::native == std::endian::little);
      if (!field.bytes.empty())
        std::memcpy(&field.bits, field.bytes.data(), std::min(field.bytes.size(), sizeof(*bits)));
      bits = field.bits;
    } else if (number == kTensorInts || number == kTensorLongs || number == kTensorHalves) {
      if (field.bytes.empty() || stream_of(field.bytes).ReadVarint64(&field.bits))
        bits = field.bits;
    }
  });
  if (!is_scalar || !bits) return std::nullopt;
  switch (type) {
    case kFloat:
      return float_of(*bits);
    case kDouble:
      return std::bit_cast<double>(*bits);
    case kInt32:
      return static_cast<std::int32_t>(*bits);
    case kInt64:
      return static_cast<double>(static_cast<std::int64_t>(*bits));
    case kBfloat16:
      return float_of(*bits << 16);
    case kHalf:
      return half_of(*bits);
    default:
      return std::nullopt;
  }
}

bool add_scalar(std::string_view summary_value, std::vector<TensorBoardEvent::Scalar>& scalars) {
  std::string_view tag;
  std::optional<double> value;
  const bool sound = for_each_field(summary_value, [&](const WireField& field) {
    if (field.number == kValueTag) tag = field.bytes;
    if (field.number == kValueSimple) value = float_of(field.bits);
    if (field.number == kValueTensor) value = scalar_in_tensor(field.bytes);
  });
  if (value) scalars.push_back({tag, *value});
  return sound;
}

}  // namespace

bool TensorBoardEvent::parse(std::string_view message) {
  wall_time = 0;
  step = 0;
  scalars.clear();
  bool sound = true;
  const auto take_value = [&](const WireField& field) {
    if (field.number == kSummaryValue && !add_scalar(field.bytes, scalars)) sound = false;
  };
  const auto take = [&](const WireField& field) {
    if (field.number == kEventWallTime) wall_time = std::bit_cast<double>(field.bits);
    if (field.number == kEventStep) step = static_cast<std::int64_t>(field.bits);
    if (field.number == kEventSummary && !for_each_field(field.bytes, take_value)) sound = false;
  };
  return for_each_field(message, take) && sound;
}

}  // namespace nanwatch
