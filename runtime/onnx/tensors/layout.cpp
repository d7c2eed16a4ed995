#include "runtime/onnx/tensors/layout.h"

#include <algorithm>
#include <numeric>

namespace enginebench::onnx::importer {

Layout contiguous(const Shape& shape) {
  Layout layout(shape.size());
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] != 1) layout[axis] = {{shape[axis], stride}};
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return layout;
}

Shape sizes_of(const Factors& factors) {
  Shape sizes;
  for (const Factor& factor : factors) sizes.push_back(factor.size);
  return sizes;
}

Shape shape_of(const Layout& layout) {
  Shape shape;
  for (const Factors& axis : layout) shape.push_back(element_count(sizes_of(axis)));
  return shape;
}

Factors flattened(const Layout& layout) {
  Factors all;
  for (const Factors& axis : layout) all.insert(all.end(), axis.begin(), axis.end());
  return all;
}

Factors merged(const Factors& factors) {
  Factors fewer;
  for (const Factor& factor : factors) {
    if (!fewer.empty() && !factor.is_batch() &&
        fewer.back().stride == factor.stride * factor.size) {
      fewer.back() = {fewer.back().size * factor.size, factor.stride};
    } else {
      fewer.push_back(factor);
    }
  }
  return fewer;
}

bool is_contiguous(const Layout& layout) {
  const Factors factors = merged(flattened(layout));
  return factors.empty() || (factors.size() == 1 && factors[0].stride == 1);
}

std::optional<Layout> reshaped(const Layout& layout, const Shape& shape) {
  if (element_count(shape) == 0) return contiguous(shape);
  Factors factors = merged(flattened(layout));
  auto next = factors.begin();
  Layout result;
  for (int64_t left : shape) {
    Factors& axis = result.emplace_back();
    while (left > 1) {
      if (left % next->size == 0) {
        axis.push_back(*next++);
      } else if (next->size % left == 0 && !next->is_batch()) {
        next->size /= left;
        axis.push_back({left, next->stride * next->size});
      } else {
        return std::nullopt;
      }
      left /= axis.back().size;
    }
  }
  return result;
}

Axes axes_in(int64_t first, int64_t end) {
  Axes axes(std::max<int64_t>(end - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Axes inverse_of(const Axes& order) {
  Axes inverse(order.size());
  for (int64_t axis = 0; axis < std::ssize(order); ++axis) inverse[order[axis]] = axis;
  return inverse;
}

Shape joined(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

int64_t product_of(const Shape& shape, int64_t first, int64_t end) {
  return element_count({shape.begin() + first, shape.begin() + end});
}

}  // namespace enginebench::onnx::importer
