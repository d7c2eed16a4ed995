// A warp takes a row at a time.
#include "backends/cuda/kernels/grid.cuh"
#include "backends/cuda/kernels/packs.cuh"

namespace enginebench::cuda {
namespace {

template <typename F>
struct Row {
  // Calls visit(pack, its first column) for this lane's share.
  template <typename Visit>
  __device__ void for_each_pack(Visit visit) const {
    for (int64_t column = threadIdx.x % kWarp * F::kWidth; column < width;
         column += kWarp * F::kWidth) {
      visit(F::load(values, start + column), column);
    }
  }

  const void* values;
  int64_t start;
  int64_t width;
};

template <typename F>
__device__ Row<F> row_of(const void* values, const Columns& shape, int64_t row) {
  return {values, row * shape.channels, shape.channels};
}

struct Normalizer {
  template <typename F>
  __device__ explicit Normalizer(const Row<F>& logits) {
    logits.for_each_pack([&](const auto& pack, int64_t /*column*/) {
      for (int v = 0; v < F::kWidth; ++v) largest = fmaxf(largest, pack[v]);
    });
    largest = over_warp(largest, [](float a, float b) { return fmaxf(a, b); });
    logits.for_each_pack([&](const auto& pack, int64_t /*column*/) {
      for (int v = 0; v < F::kWidth; ++v) sum += expf(pack[v] - largest);
    });
    sum = warp_sum(sum);
  }
  __device__ float probability(float logit) const { return expf(logit - largest) / sum; }
  __device__ float surprise(float logit) const { return largest - logit + logf(sum); }

  float largest = -INFINITY;
  float sum = 0;
};

template <typename F>
ENGINEBENCH_KERNEL softmax(const Softmax args) {
  const int64_t n = thread_index() / kWarp;
  if (n >= args.shape.rows) return;
  const auto row = row_of<F>(args.logits, args.shape, n);
  const Normalizer normalizer(row);
  row.for_each_pack([&](auto pack, int64_t column) {
    for (int v = 0; v < F::kWidth; ++v) pack[v] = normalizer.probability(pack[v]);
    F::Wide::store(args.probabilities, row.start + column, pack);
  });
}

template <typename F>
ENGINEBENCH_KERNEL loss(const Loss args) {
  const LossTerms& terms = args.terms;
  float total = 0;
  for (int64_t n = thread_index() / kWarp; n < terms.shape.rows; n += gridDim.x * kWarps) {
    const auto row = row_of<F>(terms.prediction, terms.shape, n);
    if (terms.labels != nullptr) {
      const Normalizer normalizer(row);
      const float logit = F::Single::load(row.values, row.start + terms.labels[n])[0];
      total += threadIdx.x % kWarp == 0 ? normalizer.surprise(logit) : 0;
    } else {
      row.for_each_pack([&](const auto& pack, int64_t column) {
        const auto target = F::Wide::load(terms.target, row.start + column);
        for (int v = 0; v < F::kWidth; ++v) total += (pack[v] - target[v]) * (pack[v] - target[v]);
      });
    }
  }
  if (grid_sum(args.sum, total)) *args.loss = total * terms.weight + *args.divergence;
}

template <typename F>
ENGINEBENCH_KERNEL loss_grad(const LossGrad args) {
  const LossTerms& terms = args.terms;
  const int64_t n = thread_index() / kWarp;
  if (n >= terms.shape.rows) return;
  const auto row = row_of<F>(terms.prediction, terms.shape, n);
  const float scale = *args.loss_gradient * terms.weight;
  if (terms.labels == nullptr) {
    return row.for_each_pack([&](auto pack, int64_t column) {
      const auto target = F::Wide::load(terms.target, row.start + column);
      for (int v = 0; v < F::kWidth; ++v) pack[v] = 2 * scale * (pack[v] - target[v]);
      F::store(args.gradient, row.start + column, pack);
    });
  }
  const int32_t label = terms.labels[n];
  const Normalizer normalizer(row);
  row.for_each_pack([&](auto pack, int64_t column) {
    for (int v = 0; v < F::kWidth; ++v) {
      pack[v] = scale * (normalizer.probability(pack[v]) - (column + v == label ? 1.0F : 0.0F));
    }
    F::store(args.gradient, row.start + column, pack);
  });
}

}  // namespace

void launch(const Softmax& args, cudaStream_t stream) {
  with_form(args.shape.element, args.shape.channels, [&](auto form) {
    launch_threads(softmax<decltype(form)>, args.shape.rows * kWarp, stream, args);
  });
}

void launch(const Loss& args, cudaStream_t stream) {
  const Columns& shape = args.terms.shape;
  with_form(shape.element, shape.channels, [&](auto form) {
    launch_for_sum(loss<decltype(form)>, ceil_div(shape.rows, kWarps), stream, args);
  });
}

void launch(const LossGrad& args, cudaStream_t stream) {
  const Columns& shape = args.terms.shape;
  with_form(shape.element, shape.channels, [&](auto form) {
    launch_threads(loss_grad<decltype(form)>, shape.rows * kWarp, stream, args);
  });
}

}  // namespace enginebench::cuda
