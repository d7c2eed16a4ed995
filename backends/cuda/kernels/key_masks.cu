// cuDNN's attention has no mask of keys, only a bias that it adds to the scores.
#include "backends/cuda/kernels/attention.h"
#include "backends/cuda/kernels/grid.cuh"
#include "backends/cuda/kernels/packs.cuh"

namespace enginebench::cuda {
namespace {

ENGINEBENCH_KERNEL mask_as_bias(const MaskAsBias args) {
  // The lowest that fp16 holds. Infinity would give NaN while a query has yet to meet a key.
  constexpr float kHidden = -65504;
  const AttentionShape& shape = args.attention.shape;
  const int64_t i = thread_index();
  if (i < shape.batch * shape.keys)
    store_as<1>(shape.element, args.bias, i, {{args.attention.mask[i] != 0 ? 0 : kHidden}});
}

// A block for each example.
ENGINEBENCH_KERNEL clear_blind_queries(const ClearBlindQueries args) {
  const Attention& attention = args.attention;
  const AttentionShape& shape = attention.shape;
  const int64_t example = blockIdx.x;
  auto first_key = static_cast<int>(threadIdx.x);
  while (first_key < shape.keys && attention.mask[example * shape.keys + first_key] == 0)
    first_key += kThreads;
  first_key = static_cast<int>(-over_block(static_cast<float>(-first_key), Largest{}));
  const int64_t blind = first_key >= shape.keys ? shape.queries : shape.causal ? first_key : 0;

  for (int64_t i = threadIdx.x; i < blind * shape.width(); i += kThreads)
    store_as<1>(shape.element, attention.y, example * shape.queries * shape.width() + i, {});
  for (int64_t i = threadIdx.x; i < blind * shape.heads; i += kThreads)
    attention.log_sums[(example * shape.heads + i / blind) * shape.queries + i % blind] = 0;
}

}  // namespace

void launch(const MaskAsBias& args, cudaStream_t stream) {
  const AttentionShape& shape = args.attention.shape;
  launch_threads(mask_as_bias, shape.batch * shape.keys, stream, args);
}

void launch(const ClearBlindQueries& args, cudaStream_t stream) {
  launch_grid(clear_blind_queries, args.attention.shape.batch, kThreads, stream, args);
}

}  // namespace enginebench::cuda
