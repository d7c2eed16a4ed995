#include "backends/cuda/kernels/device_math.cuh"
#include "backends/cuda/kernels/grid.cuh"
#include "backends/cuda/kernels/packs.cuh"

namespace enginebench::cuda {
namespace {

template <int kWidth>
__device__ Pack<float, kWidth> load_input(const Chain::Input& input, int64_t index) {
  const int64_t offset = input.strides.offset(index);
  Pack<float, kWidth> values = {};
  with_stored_form<kWidth>(input.type, [&](auto form) {
    using F = decltype(form);
    if (input.strides.of_axis[0] == 1) {
      values = F::load(input.values, offset);
    } else {
      const float repeated = F::Single::load(input.values, offset)[0];
      for (int v = 0; v < kWidth; ++v) values[v] = repeated;
    }
  });
  return values;
}

// The unrolled loops compare each index with the one that is wanted, since an array that is indexed
// by a variable cannot stay in registers.
template <int kWidth>
ENGINEBENCH_KERNEL chain(const Chain args) {
  using Floats = Pack<float, kWidth>;
  const int64_t index = thread_index() * kWidth;
  if (index >= args.count) return;
  Floats inputs[Chain::kMost] = {};
  Floats results[Chain::kMost] = {};
#pragma unroll
  for (int i = 0; i < Chain::kMost; ++i) {
    if (i < args.input_count) inputs[i] = load_input<kWidth>(args.inputs[i], index);
  }
#pragma unroll 1
  for (int number = 0; number < args.link_count; ++number) {
    const Chain::Link& link = args.links[number];
    Floats in[4] = {};
#pragma unroll
    for (int place = 0; place < 4; ++place) {
      const int source = link.sources[place];
      if (source < 0) continue;
#pragma unroll
      for (int i = 0; i < Chain::kMost; ++i) {
        if (source == i && i < args.input_count) in[place] = inputs[i];
        if (source == args.input_count + i) in[place] = results[i];
      }
    }
    Floats y = {};
    with_formula<DeviceMath>(link.row, link.formula, [&](auto compute) {
      for (int v = 0; v < kWidth; ++v)
        y[v] = compute({in[0][v], in[1][v], in[2][v], in[3][v], link.constant});
    });
    with_stored_form<kWidth>(link.type, [&](auto form) {
      using F = decltype(form);
      for (int v = 0; v < kWidth; ++v) y[v] = F::round(y[v]);
      if (link.output != nullptr) F::store(link.output, index, y);
    });
#pragma unroll
    for (int i = 0; i < Chain::kMost; ++i) {
      if (i == number) results[i] = y;
    }
  }
}

}  // namespace

void launch(const Chain& args, cudaStream_t stream) {
  constexpr int kWidth = 4;
  // A pack must not straddle the end of an input's innermost axis, nor have gaps.
  bool has_whole_packs = true;
  for (int i = 0; i < args.input_count; ++i) {
    const Strides& strides = args.inputs[i].strides;
    has_whole_packs &= strides.extents[0] % kWidth == 0 && strides.of_axis[0] <= 1;
  }
  if (has_whole_packs) return launch_threads(chain<kWidth>, args.count / kWidth, stream, args);
  launch_threads(chain<1>, args.count, stream, args);
}

}  // namespace enginebench::cuda
