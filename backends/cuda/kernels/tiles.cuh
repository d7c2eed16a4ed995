#pragma once

#include "backends/cuda/kernels/grid.cuh"
#include "backends/cuda/kernels/packs.cuh"

// Products of square tiles in shared memory, for kernels that cannot leave them to a library. A
// block's threads form a square too, and each holds 4 by 4 elements of a result in registers.
// Tiles are floats whatever the tensors' type, so one kernel serves every precision.
namespace enginebench::cuda {

constexpr int kTile = 64;
constexpr int kOwn = 4;
constexpr int kAcross = kTile / kOwn;  // threads along a side
static_assert(kAcross * kAcross == kThreads);

using Quad = Pack<float, kOwn>;
using Patch = Pack<Quad, kOwn>;  // a thread's part of a tile

inline __device__ int across() { return static_cast<int>(threadIdx.x % kAcross); }
inline __device__ int patch_row(int i) {
  return static_cast<int>(threadIdx.x / kAcross) + i * kAcross;
}
// In the result of `dot_products`. In that of `add_product`, a patch's columns are neighbours.
inline __device__ int patch_column(int j) { return across() + j * kAcross; }

// Over the threads that share a row.
template <typename Combine>
__device__ float over_row(float value, Combine combine) {
  return over_warp<kAcross>(value, combine);
}

// A matrix that lies within a tensor. A tile may reach beyond it, and then holds zeros there.
struct Submatrix {
  __device__ int64_t index(int row, int column) const { return start + row * stride + column; }
  __device__ float at(int row, int column) const {
    return load_stored<1>(element, values, index(row, column))[0];
  }
  __device__ void store(int first_row, int first_column, const Patch& patch) const {
    const int column = first_column + across() * kOwn;
#pragma unroll
    for (int i = 0; i < kOwn; ++i) {
      const int row = first_row + patch_row(i);
#pragma unroll
      for (int v = 0; v < kOwn; ++v) {
        if (row < rows && column + v < columns)
          store_as<1>(element, values, index(row, column + v), {{patch[i][v]}});
      }
    }
  }

  DType element;
  void* values;
  int64_t start;  // these two are multiples of `columns`
  int64_t stride;
  int rows;
  int columns;
};

struct Tile {
  __device__ void load(const Submatrix& from, int first_row, int first_column) {
    const int column = first_column + across() * kOwn;
    const int rows = column < from.columns ? from.rows - first_row : 0;
    if (from.columns % kOwn == 0) {
      return with_stored_form<kOwn>(from.element, [&](auto form) {
#pragma unroll
        for (int i = 0; i < kOwn; ++i) {
          const int row = patch_row(i);
          quads[row][across()] =
              row < rows ? form.load(from.values, from.index(first_row + row, column)) : Quad{};
        }
      });
    }
#pragma unroll 1
    for (int each = 0; each < kOwn * kOwn; ++each) {
      const int row = patch_row(each / kOwn);
      const int v = each % kOwn;
      quads[row][across()][v] =
          row < rows && column + v < from.columns ? from.at(first_row + row, column + v) : 0;
    }
  }

  Quad quads[kTile][kAcross + 1];  // the spare one spreads a column over the banks
};

// All threads of a block make each call together.
struct TilePair {
  // Of a tile's worth of the rows of `a` with as many of those of `b`.
  __device__ Patch dot_products(const Submatrix& a, int first_of_a, const Submatrix& b,
                                int first_of_b) {
    Patch sums = {};
#pragma unroll 1
    for (int first = 0; first < a.columns; first += kTile) {
      left.load(a, first_of_a, first);
      right.load(b, first_of_b, first);
      __syncthreads();
#pragma unroll 1
      for (int quad = 0; quad < quads_in(a.columns - first); ++quad) {
        Patch of_b;
        for (int j = 0; j < kOwn; ++j) of_b[j] = right.quads[patch_column(j)][quad];
        add_quad(sums, quad, [&](int k, int j) { return of_b[j][k]; });
      }
      __syncthreads();
    }
    return sums;
  }

  // Adds `factors`, which are placed as dot products are, times a tile of `b`.
  __device__ void add_product(Patch& sums, const Patch& factors, const Submatrix& b, int first_row,
                              int first_column) {
    for (int i = 0; i < kOwn; ++i) {
      for (int j = 0; j < kOwn; ++j)
        left.quads[patch_row(i)][patch_column(j) / kOwn][patch_column(j) % kOwn] = factors[i][j];
    }
    right.load(b, first_row, first_column);
    __syncthreads();
#pragma unroll 1
    for (int quad = 0; quad < quads_in(b.rows - first_row); ++quad) {
      Patch of_b;
      for (int k = 0; k < kOwn; ++k) of_b[k] = right.quads[quad * kOwn + k][across()];
      add_quad(sums, quad, [&](int k, int j) { return of_b[k][j]; });
    }
    __syncthreads();
  }

  static __device__ int quads_in(int extent) {
    return extent < kTile ? (extent + kOwn - 1) / kOwn : kAcross;
  }

  template <typename OfRight>
  __device__ void add_quad(Patch& sums, int quad, OfRight of_right) const {
#pragma unroll
    for (int i = 0; i < kOwn; ++i) {
      const Quad of_left = left.quads[patch_row(i)][quad];
      for (int k = 0; k < kOwn; ++k) {
        for (int j = 0; j < kOwn; ++j) sums[i][j] += of_left[k] * of_right(k, j);
      }
    }
  }

  Tile left;
  Tile right;
};

}  // namespace enginebench::cuda
