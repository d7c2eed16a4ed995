#include "backends/cuda/kernels/columns.cuh"
#include "core/random.h"

namespace enginebench::cuda {
namespace {

template <typename F>
__device__ void drop_out(const Pointwise& args, int64_t index, typename F::Floats& values) {
  const StepValues& step = *args.step;
  const int64_t example = index / args.example_size;
  const auto element = static_cast<uint32_t>(index - example * args.example_size);
  const uint64_t key =
      dropout_key(step.seed, step.step, args.dropout_stream, step.first_example + example);
  const float scale = 1 / (1 - args.dropout_rate);
  for (int v = 0; v < F::kWidth; ++v) {
    values[v] = dropout_keeps(key, element + v, args.dropout_rate) ? values[v] * scale : 0;
  }
}

template <typename F>
ENGINEBENCH_KERNEL pointwise(const Pointwise args) {
  const int64_t i = thread_index() * F::kWidth;
  if (i >= args.shape.rows * args.shape.channels) return;
  auto values = F::load(args.x, i);
  const auto addend = args.addend != nullptr ? F::fetch(args.addend, i) : typename F::Raw{};
  const auto gate = args.gate != nullptr ? F::fetch(args.gate, i) : typename F::Raw{};
  const auto add = [&](const typename F::Floats& terms) {
    for (int v = 0; v < F::kWidth; ++v) values[v] = F::round(values[v] + terms[v]);
  };
  if (args.bias != nullptr) add(F::Wide::load(args.bias, i % args.shape.channels));
  if (args.addend != nullptr) add(F::widen(addend));
  if (args.relu) {
    for (int v = 0; v < F::kWidth; ++v) values[v] = values[v] < 0 ? 0 : values[v];
  }
  if (args.dropout_rate > 0) drop_out<F>(args, i, values);
  if (args.gate != nullptr) {
    const auto y = F::widen(gate);
    for (int v = 0; v < F::kWidth; ++v) values[v] = y[v] > 0 ? values[v] * args.gate_scale : 0;
  }
  F::store(args.y, i, values);
}

template <typename F>
ENGINEBENCH_KERNEL hyperbolic_tangent(const Tanh args) {
  const int64_t i = thread_index() * F::kWidth;
  if (i >= args.shape.rows * args.shape.channels) return;
  auto values = F::load(args.x, i);
  if (args.dy == nullptr) {
    for (int v = 0; v < F::kWidth; ++v) values[v] = tanhf(values[v]);
  } else {
    const auto dy = F::load(args.dy, i);
    for (int v = 0; v < F::kWidth; ++v) values[v] = dy[v] * (1 - values[v] * values[v]);
  }
  F::store(args.y, i, values);
}

struct BiasSums : BiasGrad {
  template <typename F>
  __device__ void add(typename F::Floats& sum, typename F::Floats& /*unused*/) const {
    for_each_row<F>(shape, dy, nullptr,
                    [&](const auto& terms, const auto& /*none*/, int64_t /*index*/) {
                      for (int v = 0; v < F::kWidth; ++v) sum[v] += terms[v];
                    });
  }
  template <typename F>
  __device__ void finish(int64_t channel, float sum, float /*unused*/) const {
    dbias[channel] = sum;
  }
};

}  // namespace

void launch(const Pointwise& args, cudaStream_t stream) {
  const int64_t count = args.shape.rows * args.shape.channels;
  // A pack must not straddle the end of a bias or of an example.
  const int64_t extent = args.bias != nullptr    ? args.shape.channels
                         : args.dropout_rate > 0 ? args.example_size
                                                 : count;
  with_form(args.shape.element, extent, [&](auto form) {
    launch_threads(pointwise<decltype(form)>, count / form.kWidth, stream, args);
  });
}

void launch(const Tanh& args, cudaStream_t stream) {
  const int64_t count = args.shape.rows * args.shape.channels;
  with_form(args.shape.element, count, [&](auto form) {
    launch_threads(hyperbolic_tangent<decltype(form)>, count / form.kWidth, stream, args);
  });
}

int64_t column_scratch_bytes(const Columns& shape) {
  int64_t blocks = 0;
  with_form(shape.element, shape.channels,
            [&](auto form) { blocks = ColumnGrid(shape, form.kWidth).grid.y; });
  return 2 * blocks * shape.channels * bytes_of(Element::f32);
}

void launch(const BiasGrad& args, cudaStream_t stream) {
  launch_column_sums(BiasSums{args}, args.shape, args.scratch, stream);
}

}  // namespace enginebench::cuda
