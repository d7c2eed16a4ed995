#include "runtime/formats/array.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

namespace enginebench {
namespace {

double decode_half(uint64_t bits) {
  const auto exponent = static_cast<int>((bits >> 10U) & 31U);
  const auto fraction = static_cast<double>(bits & 1023U);
  double magnitude = std::ldexp(exponent == 0 ? 2 * fraction : 1024 + fraction, exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
  return (bits >> 15U) != 0 ? -magnitude : magnitude;
}

}  // namespace

std::string ScalarType::name() const {
  constexpr std::array kKinds = {"uint", "int", "float", "bfloat", "bool"};
  return fmt::format("{}{}", kKinds[static_cast<size_t>(kind)], 8 * size);
}

double ScalarType::decode(const std::byte* bytes) const {
  uint64_t bits = 0;
  for (int64_t i = 0; i < size; ++i) {
    bits = (bits << 8U) | std::to_integer<uint64_t>(bytes[big_endian ? i : size - 1 - i]);
  }
  const int64_t unused = 64 - 8 * size;
  switch (kind) {
    case Kind::unsigned_integer:
      return static_cast<double>(bits);
    case Kind::signed_integer:
      return static_cast<double>(static_cast<int64_t>(bits << unused) >> unused);
    case Kind::boolean:
      return bits != 0 ? 1 : 0;
    case Kind::bfloat:
      return std::bit_cast<float>(static_cast<uint32_t>(bits << 16U));
    case Kind::floating:
      break;
  }
  if (size == 2) return decode_half(bits);
  return size == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                   : std::bit_cast<double>(bits);
}

Array array_of_doubles(std::string origin, Shape shape, std::span<const double> values) {
  const std::span bytes = std::as_bytes(values);
  return {std::move(origin),
          std::move(shape),
          {ScalarType::Kind::floating, sizeof(double)},
          Bytes(bytes)};
}

int64_t claimed_bytes(const Shape& shape, int64_t element_size) {
  int64_t bytes = element_size;
  int64_t ignoring_zeros = element_size;  // so that no part of the shape overflows either
  for (const int64_t extent : shape) {
    if (extent < 0 ||
        __builtin_mul_overflow(ignoring_zeros, std::max<int64_t>(extent, 1), &ignoring_zeros)) {
      return INT64_MAX;
    }
    bytes *= extent;
  }
  return bytes;
}

Array read_array(ByteSource& source, const Shape& shape, ScalarType type,
                 const MemoryBudget& budget) {
  const int64_t bytes = claimed_bytes(shape, type.size);
  source.expect_room_for(bytes);
  budget.require(bytes, source.name());

  // In pieces, so that a compressed file with a false header touches little memory.
  constexpr int64_t kPiece = int64_t{1} << 20;
  std::vector<std::byte> values;
  values.reserve(bytes);
  for (int64_t done = 0; done < bytes; done += kPiece) {
    values.resize(std::min(done + kPiece, bytes));
    source.read(std::span(values).subspan(done));
  }
  source.expect_end();
  return {source.name(), shape, type, std::move(values)};
}

}  // namespace enginebench
