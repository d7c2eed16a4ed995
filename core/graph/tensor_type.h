#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/arithmetic.h"

namespace enginebench {

// Images are [batch, height, width, channel]. Weights are [out, in] or [out, in, height, width].
using Shape = std::vector<int64_t>;

enum class DType { f32, i32, u8 };

// A backend may store weights, and so their gradients and optimizer state, in its own order.
enum class Role { data, weights };

struct TensorType {
  Shape shape;
  DType dtype = DType::f32;
  Role role = Role::data;

  int64_t elements() const;
  int64_t bytes() const;
  bool operator==(const TensorType&) const = default;
};

// Throws if the count is too large to address.
int64_t element_count(const Shape& shape);
// The count over all axes but the last.
int64_t pixel_count(const Shape& shape);
int64_t size_of(DType dtype);
std::string to_string(const Shape& shape);

}  // namespace enginebench
