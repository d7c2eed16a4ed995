#pragma once

#include <optional>
#include <vector>

#include "core/graph/tensor_type.h"

// Where a tensor of the file has its elements in a tensor of the engine. Transposes, broadcasts and
// nearly all reshapes only change this description.
namespace enginebench::onnx::importer {

// An axis of 12 may be 3 steps of one stride, each with 4 of another.
struct Factor {
  // The examples of a batch that the file has written in. The engine keeps them outermost.
  static constexpr int64_t kBatch = INT64_MAX;

  bool repeats() const { return stride == 0; }
  bool is_batch() const { return stride == kBatch; }
  bool operator==(const Factor&) const = default;

  int64_t size;
  int64_t stride;
};

using Factors = std::vector<Factor>;  // the outermost first, and none of size 1
using Layout = std::vector<Factors>;  // for each axis
using Axes = std::vector<int64_t>;

Layout contiguous(const Shape& shape);
Shape shape_of(const Layout& layout);
Shape sizes_of(const Factors& factors);

Factors flattened(const Layout& layout);
// With neighbours joined where one stride serves both.
Factors merged(const Factors& factors);
// Whether each element is stored once, in this order.
bool is_contiguous(const Layout& layout);

// Unset if that takes a copy.
std::optional<Layout> reshaped(const Layout& layout, const Shape& shape);

// From `first` to below `end`.
Axes axes_in(int64_t first, int64_t end);
Axes inverse_of(const Axes& order);
Shape joined(Shape first, const Shape& second);
// Of a part of a shape.
int64_t product_of(const Shape& shape, int64_t first, int64_t end);

}  // namespace enginebench::onnx::importer
