#pragma once

#include <vector>

#include "core/graph/ops.h"

namespace enginebench {

// A gather or its gradient as a sparse matrix in compressed rows (CSR), which takes
// [outer, extent, inner] to [outer, positions, inner].
struct SparseMap {
  SparseMap(const op::Gather& gather, const Shape& x);
  SparseMap(const op::GatherGrad& gradient, const Shape& dy);

  int64_t positions() const { return std::ssize(starts) - 1; }

  int64_t outer;
  int64_t extent;
  int64_t inner;
  // The terms of position j are those from starts[j] to before starts[j + 1].
  std::vector<int32_t> starts;
  std::vector<int32_t> sources;
  std::vector<float> weights;

 private:
  SparseMap(const op::Gather& gather, const Shape& from, int64_t positions, bool is_transposed);
};

}  // namespace enginebench
