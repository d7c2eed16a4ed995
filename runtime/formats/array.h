#pragma once

#include <bit>
#include <string>
#include <vector>

#include "core/bytes.h"
#include "core/graph/tensor_type.h"
#include "runtime/files/byte_source.h"
#include "runtime/host/memory_budget.h"

namespace enginebench {

static_assert(std::endian::native == std::endian::little,
              "files are written as they lie in memory");

inline constexpr size_t kMostAxes = 8;

struct ScalarType {
  enum class Kind { unsigned_integer, signed_integer, floating, bfloat, boolean };
  Kind kind = Kind::floating;
  int64_t size = 4;
  bool big_endian = false;

  bool is_byte() const {
    return (kind == Kind::unsigned_integer || kind == Kind::boolean) && size == 1;
  }
  bool is_native_float() const { return kind == Kind::floating && size == 4 && !big_endian; }
  std::string name() const;
  double decode(const std::byte* bytes) const;
};

// Numbers as a file holds them, the last axis fastest.
struct Array {
  std::string origin;  // for messages
  Shape shape;
  ScalarType type;
  Bytes bytes;

  int64_t size() const { return std::ssize(bytes) / type.size; }
  double operator[](int64_t index) const { return type.decode(&bytes[index * type.size]); }
};

Array array_of_doubles(std::string origin, Shape shape, std::span<const double> values);

// The bytes of such an array, or the largest int64_t if a header's claim overflows.
int64_t claimed_bytes(const Shape& shape, int64_t element_size);

// Reads the rest of `source`, which must be exactly that array.
Array read_array(ByteSource& source, const Shape& shape, ScalarType type,
                 const MemoryBudget& budget);

}  // namespace enginebench
