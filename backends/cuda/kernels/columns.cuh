#pragma once

#include "backends/cuda/kernels/grid.cuh"
#include "backends/cuda/kernels/packs.cuh"

// For kernels in which a thread keeps to one pack of channels, so that what belongs to them stays
// in its registers. Across a block, x runs over such packs and y over rows.
namespace enginebench::cuda {

struct ColumnGrid {
  static constexpr int64_t kMostBlocks = 1024;
  static constexpr int64_t kLeastRowsOfThread = 16;

  ColumnGrid(const Columns& shape, int pack_width) {
    const int64_t packs = shape.channels / pack_width;
    grid.x = ceil_div(packs, kWarp);
    block.x = ceil_div(packs, grid.x);
    block.y = kThreads / block.x;
    grid.y = std::max<int64_t>(
        1, std::min(ceil_div(shape.rows, block.y * kLeastRowsOfThread), kMostBlocks / grid.x));
  }

  dim3 grid;
  dim3 block;
};

template <typename F>
__device__ int64_t first_channel() {
  return (int64_t{blockIdx.x} * blockDim.x + threadIdx.x) * F::kWidth;
}

// Calls use(pack of a, pack of b, index) for this thread's rows. b may be null.
template <typename F, typename Use>
__device__ void for_each_row(const Columns& shape, const void* a, const void* b, Use use) {
  // Several loads have to be under way for a thread to keep the memory busy.
  constexpr int kInFlight = 4;
  const int64_t end = shape.rows * shape.channels;
  const int64_t stride = int64_t{gridDim.y} * blockDim.y * shape.channels;
  const int64_t first_row = int64_t{blockIdx.y} * blockDim.y + threadIdx.y;
  for (int64_t i = first_row * shape.channels + first_channel<F>(); i < end;
       i += kInFlight * stride) {
    typename F::Raw of_a[kInFlight] = {};
    typename F::Raw of_b[kInFlight] = {};
#pragma unroll
    for (int row = 0; row < kInFlight; ++row) {
      if (i + row * stride >= end) continue;
      of_a[row] = F::fetch(a, i + row * stride);
      if (b != nullptr) of_b[row] = F::fetch(b, i + row * stride);
    }
#pragma unroll
    for (int row = 0; row < kInFlight; ++row) {
      if (i + row * stride < end) use(F::widen(of_a[row]), F::widen(of_b[row]), i + row * stride);
    }
  }
}

// Two sums for each channel. `Sums` has add<F>(first, second), which adds up this thread's rows,
// and finish<F>(channel, first, second), which takes a channel's totals.
template <typename Sums>
struct ColumnSums {
  Sums sums;
  Columns shape;
  float* partials;  // [2, blocks along y, channels]
};

template <typename F, typename Sums>
ENGINEBENCH_KERNEL sum_columns(const ColumnSums<Sums> args) {
  __shared__ float of_thread[2][F::kWidth][kThreads];
  const int64_t channels = args.shape.channels;
  typename F::Floats own[2] = {};
  if (first_channel<F>() < channels) args.sums.template add<F>(own[0], own[1]);
  const unsigned thread = threadIdx.y * blockDim.x + threadIdx.x;
  for (int v = 0; v < F::kWidth; ++v) {
    of_thread[0][v][thread] = own[0][v];
    of_thread[1][v][thread] = own[1][v];
  }
  __syncthreads();

  const unsigned v = threadIdx.y;  // a block has at least as many rows as a pack has lanes
  const int64_t channel = first_channel<F>() + v;
  if (v >= F::kWidth || channel >= channels) return;
  float first = 0;
  float second = 0;
  for (unsigned y = 0; y < blockDim.y; ++y) {
    first += of_thread[0][v][y * blockDim.x + threadIdx.x];
    second += of_thread[1][v][y * blockDim.x + threadIdx.x];
  }
  if (gridDim.y == 1) return args.sums.template finish<F>(channel, first, second);
  args.partials[blockIdx.y * channels + channel] = first;
  args.partials[(gridDim.y + blockIdx.y) * channels + channel] = second;
}

// The second stage, where one block along y was not enough.
template <typename Original, typename Sums>
struct SumsOfPartials {
  template <typename F>
  __device__ void add(typename F::Floats& first, typename F::Floats& second) const {
    for_each_row<F>(shape, partials, partials + shape.rows * shape.channels,
                    [&](const auto& a, const auto& b, int64_t /*index*/) {
                      first[0] += a[0];
                      second[0] += b[0];
                    });
  }
  template <typename F>
  __device__ void finish(int64_t channel, float first, float second) const {
    sums.template finish<Original>(channel, first, second);
  }

  Sums sums;
  Columns shape;
  const float* partials;
};

template <typename Sums>
void launch_column_sums(const Sums& sums, const Columns& shape, float* scratch,
                        cudaStream_t stream) {
  with_form(shape.element, shape.channels, [&](auto form) {
    using F = decltype(form);
    const ColumnGrid first(shape, F::kWidth);
    launch_grid(sum_columns<F, Sums>, first.grid, first.block, stream, {sums, shape, scratch});
    if (first.grid.y == 1) return;

    using Second = SumsOfPartials<typename F::Single, Sums>;
    constexpr int kChannels = 8;  // one sector of memory; more would leave too few blocks
    const Columns partials{DType::f32, first.grid.y, shape.channels};
    launch_grid(sum_columns<Form<float, 1>, Second>, ceil_div(shape.channels, kChannels),
                {kChannels, kThreads / kChannels}, stream,
                {{sums, partials, scratch}, partials, nullptr});
  });
}

}  // namespace enginebench::cuda
