#pragma once

#include <string>

#include "backends/cuda/kernels/kernels.h"
#include "core/graph/graph.h"
#include "core/precision.h"

namespace enginebench::cuda {

// One direction of a convolution. A dense layer is one of 1x1 over images of one pixel.
struct Product {
  // The node is a Dense or a Conv, or a gradient of one.
  Product(const Graph& graph, const Node& node, Precision precision);

  Sliding sliding() const;
  int64_t multiply_accumulates() const;
  // What a library may use beside the operands. It is settled before any plan is, so that a run's
  // memory is known beforehand.
  int64_t scratch_bytes() const;
  // Products with the same description share a plan.
  std::string describe() const;

  Precision precision;
  Direction direction = Direction::forward;
  bool is_dense = false;
  Window window;
  Shape x;  // [n, height, width, channels]
  Shape y;
  // An input gradient may be that of a larger x, in which the node's starts at this row and column.
  int64_t top = 0;
  int64_t left = 0;
};

Sliding sliding_of(DType element, const Shape& x, const Window& window);

}  // namespace enginebench::cuda
