#pragma once

#include "backends/cuda/kernels/grid.cuh"
#include "backends/cuda/kernels/packs.cuh"

// For kernels that sum along each row of a matrix.
namespace enginebench::cuda {

// The threads that share a row: a warp, or a whole block if the row is long.
struct Team {
  constexpr explicit Team(const Columns& shape) : size(shape.channels > 1024 ? kThreads : kWarp) {}

  __device__ int lane() const { return static_cast<int>(threadIdx.x & (size - 1U)); }
  __device__ int64_t row() const { return thread_index() / size; }

  template <typename Combine>
  __device__ float combined(float value, Combine combine) const {
    return size == kWarp ? over_warp(value, combine) : over_block(value, combine);
  }
  __device__ float sum(float value) const { return combined(value, Sum{}); }

  // Calls visit(index) for this thread's share of the packs from `first` to `end`.
  template <typename F, typename Visit>
  __device__ void share(int64_t first, int64_t end, Visit visit) const {
    for (int64_t i = first + lane() * F::kWidth; i < end; i += size * F::kWidth) visit(i);
  }

  int size;
};

}  // namespace enginebench::cuda
