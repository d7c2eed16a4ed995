#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/arithmetic.h"
#include "core/graph/broadcast.h"
#include "core/graph/dtype.h"

namespace enginebench {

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

std::string to_string(const Shape& shape);

}  // namespace enginebench
