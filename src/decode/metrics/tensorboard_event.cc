#include "decode/metrics/tensorboard_event.h"

#include <bit>
#include <cmath>
#include <cstring>

namespace nanwatch {
namespace {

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

bool take_varint(std::string_view& bytes, std::uint64_t& number) {
  number = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<std::uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    number |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return true;
  }
  return false;
}

template <std::size_t kSize>
bool take_fixed(std::string_view& bytes, std::uint64_t& bits) {
  if (bytes.size() < kSize) return false;
  std::memcpy(&bits, bytes.data(), kSize);
  bytes.remove_prefix(kSize);
  return true;
}

// https://protobuf.dev/programming-guides/encoding/. Generated classes would copy every tag and
// image, and making the library's stream for each small message is a third of a file's time.
template <typename Take>
bool for_each_field(std::string_view message, const Take& take) {
  constexpr std::uint64_t kVarint = 0, kFixed64 = 1, kWithLength = 2, kFixed32 = 5;
  for (std::uint64_t tag = 0; !message.empty();) {
    if (!take_varint(message, tag) || tag == 0) return false;
    WireField field{.number = static_cast<int>(tag >> 3)};
    const std::uint64_t type = tag & 7;
    if (type == kWithLength) {
      std::uint64_t length = 0;
      if (!take_varint(message, length) || length > message.size()) return false;
      field.bytes = message.substr(0, length);
      message.remove_prefix(length);
    } else if (!(type == kVarint    ? take_varint(message, field.bits)
                 : type == kFixed64 ? take_fixed<8>(message, field.bits)
                                    : type == kFixed32 && take_fixed<4>(message, field.bits))) {
      return false;
    }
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
      if (field.bytes.empty() || take_varint(field.bytes, field.bits)) bits = field.bits;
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

[[gnu::flatten]] bool TensorBoardEvent::parse(std::string_view message) {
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
