#include "backends/cuda/kernels/windows.cuh"

namespace enginebench::cuda {
namespace {

template <typename F>
ENGINEBENCH_KERNEL max_pool(const Pool args) {
  const Sliding& sliding = args.sliding;
  const int64_t i = thread_index() * F::kWidth;
  const Place output = output_of(sliding, sliding.channels).place(i);
  if (output.n >= sliding.batch) return;
  typename F::Floats best = {};
  Pack<uint8_t, F::kWidth> taps = {};
  bool is_first = true;
  for_each_cell(sliding, output, [&](const Place& cell) {
    const auto x = F::load(args.x, input_of(sliding).index(cell));
    for (int v = 0; v < F::kWidth; ++v) {
      if (!is_first && !(x[v] > best[v]) && !isnan(x[v])) continue;
      best[v] = x[v];
      taps[v] = tap_number(sliding, cell, output);
    }
    is_first = false;
  });
  F::store(args.y, i, best);
  *reinterpret_cast<decltype(taps)*>(args.taps + i) = taps;
}

template <typename F>
ENGINEBENCH_KERNEL average_pool(const Pool args) {
  const Sliding& sliding = args.sliding;
  const int64_t i = thread_index() * F::kWidth;
  const Place output = output_of(sliding, sliding.channels).place(i);
  if (output.n >= sliding.batch) return;
  typename F::Floats sum = {};
  for_each_cell(sliding, output, [&](const Place& cell) {
    const auto x = F::load(args.x, input_of(sliding).index(cell));
    for (int v = 0; v < F::kWidth; ++v) sum[v] += x[v];
  });
  const float share = 1 / cell_count(sliding, output);
  for (int v = 0; v < F::kWidth; ++v) sum[v] *= share;
  F::store(args.y, i, sum);
}

template <typename F>
ENGINEBENCH_KERNEL pool_grad(const PoolGrad args) {
  const Sliding& sliding = args.sliding;
  const int64_t i = thread_index() * F::kWidth;
  const Place cell = input_of(sliding).place(i);
  if (cell.n >= sliding.batch) return;
  typename F::Floats sum = {};
  for_each_output(sliding, cell, [&](const Place& output) {
    const int64_t index = output_of(sliding, sliding.channels).index(output);
    const auto dy = F::load(args.dy, index);
    if (args.taps == nullptr) {
      const float share = 1 / cell_count(sliding, output);
      for (int v = 0; v < F::kWidth; ++v) sum[v] += dy[v] * share;
      return;
    }
    const auto taps = Form<uint8_t, F::kWidth>::fetch(args.taps, index);
    for (int v = 0; v < F::kWidth; ++v)
      sum[v] += taps[v] == tap_number(sliding, cell, output) ? dy[v] : 0;
  });
  F::store(args.dx, i, sum);
}

}  // namespace

void launch(const Pool& args, cudaStream_t stream) {
  const Sliding& sliding = args.sliding;
  const int64_t count = sliding.batch * output_of(sliding, sliding.channels).size();
  with_form(sliding.element, sliding.channels, [&](auto form) {
    using F = decltype(form);
    launch_threads(args.taps != nullptr ? max_pool<F> : average_pool<F>, count / F::kWidth, stream,
                   args);
  });
}

void launch(const PoolGrad& args, cudaStream_t stream) {
  const int64_t count = args.sliding.batch * input_of(args.sliding).size();
  with_form(args.sliding.element, args.sliding.channels, [&](auto form) {
    launch_threads(pool_grad<decltype(form)>, count / form.kWidth, stream, args);
  });
}

}  // namespace enginebench::cuda
