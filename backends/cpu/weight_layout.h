#pragma once

#include <algorithm>

#include "backends/cpu/kernels/kernels.h"
#include "core/graph/tensor_type.h"

// Weights, their gradients and their optimizer state share one order, so that an update is a plain
// pass over memory:
// - dense: panels of output units, each [in][width of the panel]; the last may be narrower
// - convolution: [height][width][in][out]
namespace enginebench::cpu {

// The columns of a matrix, cut to the width of the product kernel's tile.
struct Panels {
  Panels(const Kernels& kernels, int64_t column_count)
      : columns(column_count), tile(kernels.matrix.tile_shape(column_count)) {}

  int64_t count() const { return ceil_div(columns, tile.columns); }
  int64_t first(int64_t panel) const { return panel * tile.columns; }
  int64_t width(int64_t panel) const {
    return std::min<int64_t>(tile.columns, columns - first(panel));
  }

  int64_t columns;
  TileShape tile;
};

// Both copy other tensors as they are.
void to_device_order(const Kernels& kernels, const TensorType& type, const float* host,
                     float* device);
void to_host_order(const Kernels& kernels, const TensorType& type, const float* device,
                   float* host);

}  // namespace enginebench::cpu
