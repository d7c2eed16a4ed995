#include "core/graph/tensor_type.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/error.h"

namespace enginebench {

int64_t TensorType::elements() const { return element_count(shape); }

int64_t TensorType::bytes() const { return elements() * size_of(dtype); }

int64_t element_count(const Shape& shape) {
  // Leaves room to add up the bytes of many tensors without overflow.
  constexpr int64_t kMaxElements = int64_t{1} << 52;
  int64_t count = 1;
  for (const int64_t extent : shape) {
    if (__builtin_mul_overflow(count, extent, &count) || count > kMaxElements) {
      throw unavailable("a tensor of shape {} fits no memory; use a smaller batch or image",
                        to_string(shape));
    }
  }
  return count;
}

int64_t pixel_count(const Shape& shape) {
  return shape.empty() ? 1 : element_count(shape) / shape.back();
}

std::string to_string(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

}  // namespace enginebench
