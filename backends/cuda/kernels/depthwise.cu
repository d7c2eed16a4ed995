// A depthwise convolution has no sum over channels, so a thread keeps to one pack of them.
#include "backends/cuda/kernels/columns.cuh"
#include "backends/cuda/kernels/windows.cuh"

namespace enginebench::cuda {
namespace {

constexpr int kRun = 4;         // neighbouring pixels of a thread, which share each weight's load
constexpr int kTapsAtOnce = 4;  // in the weights' gradient, where they share each load of dy
constexpr int kEnoughBlocks = 512;

constexpr int taps_of(const Sliding& sliding) { return sliding.height.size * sliding.width.size; }

// From [channel, tap] to [tap, channel], in which a pack of channels is one load.
ENGINEBENCH_KERNEL order_by_tap(const Depthwise args) {
  const Sliding& sliding = args.sliding;
  const int64_t i = thread_index();
  if (i >= sliding.channels * taps_of(sliding)) return;
  const int64_t from = i % sliding.channels * taps_of(sliding) + i / sliding.channels;
  store_as(sliding.element, args.scratch, i, load_stored<1>(sliding.element, args.b, from));
}

// The forward pass, and the input's gradient.
struct Filtering {
  constexpr explicit Filtering(const Depthwise& args)
      : is_forward(args.direction == Direction::forward),
        from(is_forward ? input_of(args.sliding) : output_of(args.sliding, args.sliding.channels)),
        to(is_forward ? output_of(args.sliding, from.channels) : input_of(args.sliding)),
        runs{to.height, (to.width + kRun - 1) / kRun, to.channels} {}

  __device__ int source(const SlidingAxis& axis, int place, int tap) const {
    return is_forward ? cell_at(axis, place, tap) : output_at(axis, place, tap);
  }

  bool is_forward;
  Image from;
  Image to;
  Image runs;
};

template <typename F>
ENGINEBENCH_KERNEL depthwise(const Depthwise args) {
  const Sliding& sliding = args.sliding;
  const Filtering pass(args);
  Place first = pass.runs.place(thread_index() * F::kWidth);
  if (first.n >= sliding.batch) return;
  first.w *= kRun;
  typename F::Floats sums[kRun] = {};
#pragma unroll 1
  for (int tap_w = 0; tap_w < sliding.width.size; ++tap_w) {
    int columns[kRun];
#pragma unroll
    for (int r = 0; r < kRun; ++r)
      columns[r] =
          first.w + r < pass.to.width ? pass.source(sliding.width, first.w + r, tap_w) : -1;
#pragma unroll 1
    for (int tap_h = 0; tap_h < sliding.height.size; ++tap_h) {
      const int h = pass.source(sliding.height, first.h, tap_h);
      if (h < 0) continue;
      const int64_t row = pass.from.index({first.n, h, 0, first.channel});
      typename F::Raw terms[kRun] = {};
#pragma unroll
      for (int r = 0; r < kRun; ++r) {
        if (columns[r] >= 0) terms[r] = F::fetch(args.a, row + columns[r] * sliding.channels);
      }
      const auto weights = F::load(
          args.scratch, (tap_h * sliding.width.size + tap_w) * sliding.channels + first.channel);
#pragma unroll
      for (int r = 0; r < kRun; ++r) {
        const auto values = F::widen(terms[r]);
        for (int v = 0; v < F::kWidth; ++v) sums[r][v] += values[v] * weights[v];
      }
    }
  }
#pragma unroll
  for (int r = 0; r < kRun; ++r) {
    if (first.w + r < pass.to.width)
      F::store(args.result, pass.to.index(first) + r * sliding.channels, sums[r]);
  }
}

// Each block along y sums a part of the pixels, and each along z takes a few taps. The scratch
// memory gets [parts, channel, tap].
template <typename F>
ENGINEBENCH_KERNEL depthwise_grad_weights(const Depthwise args) {
  __shared__ float of_thread[F::kWidth][kThreads];
  const Sliding& sliding = args.sliding;
  const int64_t channel = first_channel<F>();
  const auto first_tap = static_cast<int>(blockIdx.z * kTapsAtOnce);
  const unsigned height = sliding.height.outputs;
  const unsigned width = sliding.width.outputs;
  const unsigned pixels = channel < sliding.channels ? sliding.batch * height * width : 0;

  typename F::Floats sums[kTapsAtOnce] = {};
#pragma unroll 1
  for (unsigned pixel = blockIdx.y * blockDim.y + threadIdx.y; pixel < pixels;
       pixel += gridDim.y * blockDim.y) {
    const unsigned row = pixel / width;
    const Place output{row / height, static_cast<int>(row % height),
                       static_cast<int>(pixel % width), channel};
    const auto dy = F::load(args.b, pixel * sliding.channels + channel);
#pragma unroll
    for (int t = 0; t < kTapsAtOnce; ++t) {
      const int tap = first_tap + t;
      const Place cell{output.n, cell_at(sliding.height, output.h, tap / sliding.width.size),
                       cell_at(sliding.width, output.w, tap % sliding.width.size), channel};
      if (tap >= taps_of(sliding) || cell.h < 0 || cell.w < 0) continue;
      const auto x = F::load(args.a, input_of(sliding).index(cell));
      for (int v = 0; v < F::kWidth; ++v) sums[t][v] += x[v] * dy[v];
    }
  }

  const unsigned lane = threadIdx.y;  // a block has at least as many rows as a pack has lanes
#pragma unroll
  for (int t = 0; t < kTapsAtOnce; ++t) {
    for (int v = 0; v < F::kWidth; ++v)
      of_thread[v][threadIdx.y * blockDim.x + threadIdx.x] = sums[t][v];
    __syncthreads();
    if (lane < F::kWidth && channel < sliding.channels && first_tap + t < taps_of(sliding)) {
      float sum = 0;
#pragma unroll 1
      for (unsigned y = 0; y < blockDim.y; ++y)
        sum += of_thread[lane][y * blockDim.x + threadIdx.x];
      const int64_t filter = blockIdx.y * sliding.channels + channel + lane;
      static_cast<float*>(args.scratch)[filter * taps_of(sliding) + first_tap + t] = sum;
    }
    __syncthreads();
  }
}

struct AddParts {
  const float* parts;
  int64_t part_count;
  int64_t count;
  DType element;
  void* sums;
};

ENGINEBENCH_KERNEL add_parts(const AddParts args) {
  const int64_t i = thread_index();
  if (i >= args.count) return;
  Pack<float, 1> sum = {};
  for (int64_t part = 0; part < args.part_count; ++part)
    sum[0] += args.parts[part * args.count + i];
  store_as(args.element, args.sums, i, sum);
}

template <typename F>
void launch_grad_weights(const Depthwise& args, cudaStream_t stream) {
  const Sliding& sliding = args.sliding;
  const int64_t weights = sliding.channels * taps_of(sliding);
  const int64_t pixels = sliding.batch * sliding.height.outputs * sliding.width.outputs;
  ColumnGrid threads({sliding.element, pixels, sliding.channels}, F::kWidth);
  dim3& grid = threads.grid;
  grid.z = ceil_div(taps_of(sliding), kTapsAtOnce);
  grid.y = std::min({int64_t{grid.y}, ceil_div(kEnoughBlocks, int64_t{grid.x} * grid.z),
                     args.scratch_bytes / (weights * size_of(DType::f32))});
  launch_grid(depthwise_grad_weights<F>, grid, threads.block, stream, args);
  launch_threads(
      add_parts, weights, stream,
      {static_cast<float*>(args.scratch), grid.y, weights, sliding.element, args.result});
}

}  // namespace

void launch(const Depthwise& args, cudaStream_t stream) {
  const Sliding& sliding = args.sliding;
  with_form(sliding.element, sliding.channels, [&](auto form) {
    using F = decltype(form);
    if (args.direction == Direction::grad_weights) return launch_grad_weights<F>(args, stream);
    launch_threads(order_by_tap, sliding.channels * taps_of(sliding), stream, args);
    launch_threads(depthwise<F>, sliding.batch * Filtering(args).runs.size() / F::kWidth, stream,
                   args);
  });
}

}  // namespace enginebench::cuda
