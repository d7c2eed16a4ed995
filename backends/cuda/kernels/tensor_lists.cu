// One launch for all of a model's tensors: the optimizer, weight decay's term, and the loss scale.
#include "backends/cuda/kernels/grid.cuh"
#include "backends/cuda/kernels/packs.cuh"

namespace enginebench::cuda {
namespace {

constexpr int kWidth = TensorList::kChunk / kThreads;

// Calls visit(form of floats, tensor, index) for this thread's part of a chunk.
template <typename Visit>
__device__ void visit_chunk(const TensorList& list, int64_t chunk, Visit visit) {
  const ListedTensor tensor = list.tensors[list.tensor_of_chunk[chunk]];
  const int64_t first = (chunk - tensor.first_chunk) * TensorList::kChunk + threadIdx.x * kWidth;
  if (first + kWidth <= tensor.count) return visit(Form<float, kWidth>{}, tensor, first);
  for (int64_t i = first; i < tensor.count; ++i) visit(Form<float, 1>{}, tensor, i);
}

// As the host's step_size.
inline __device__ StepSize size_of_step(const Optimizer& optimizer, const StepValues& step) {
  if (!optimizer.is_adam()) return {step.learning_rate, 0, 0};
  // 1 - beta^steps, without cancelling the digits of a beta near 1.
  const auto filled = [&](float beta) {
    return -expm1f(static_cast<float>(step.step + 1) * logf(beta));
  };
  const float root = sqrtf(filled(optimizer.adam_beta2));
  const float rate = step.learning_rate * root / filled(optimizer.adam_beta1);
  if (optimizer.kind == OptimizerKind::adam) return {rate, optimizer.adam_epsilon, 0};
  return {rate, optimizer.adam_epsilon * root, step.learning_rate * optimizer.weight_decay};
}

inline __device__ float averaged(float& slot, float decay, float sample) {
  return slot = decay * slot + (1 - decay) * sample;
}

// What a weight loses. The slots are in the order of slots_of.
inline __device__ float change(const Optimizer& optimizer, const StepSize& size, float gradient,
                               float& first, float& second) {
  const float rate = size.rate;
  const float clip = optimizer.gradient_clip;
  // Not fminf, which would turn a NaN into the bound.
  if (clip > 0) gradient = gradient > clip ? clip : gradient < -clip ? -clip : gradient;
  switch (optimizer.kind) {
    case OptimizerKind::sgd:
      break;
    case OptimizerKind::momentum:
      first = optimizer.momentum * first + gradient;
      return rate * (gradient + optimizer.momentum * first);
    case OptimizerKind::rmsprop:
      averaged(first, optimizer.rmsprop_decay, gradient * gradient);
      return second = optimizer.rmsprop_momentum * second +
                      rate * gradient / sqrtf(first + optimizer.rmsprop_epsilon);
    case OptimizerKind::adam:
    case OptimizerKind::adamw:
      return rate * averaged(first, optimizer.adam_beta1, gradient) /
             (sqrtf(averaged(second, optimizer.adam_beta2, gradient * gradient)) +
              size.adam_epsilon);
  }
  return rate * gradient;
}

template <typename Narrow>
ENGINEBENCH_KERNEL update(const Update args) {
  visit_chunk(args.list, blockIdx.x, [&](auto form, const ListedTensor& tensor, int64_t i) {
    using F = decltype(form);
    const float unscale = tensor.unscale != nullptr ? *tensor.unscale : 1;
    if (unscale == 0) return;
    const auto gradients = load_stored<F::kWidth>(tensor.element, tensor.values, i);
    auto weights = F::load(tensor.weights, i);
    auto first =
        tensor.first_slot != nullptr ? F::load(tensor.first_slot, i) : typename F::Floats{};
    auto second =
        tensor.second_slot != nullptr ? F::load(tensor.second_slot, i) : typename F::Floats{};
    const StepSize size = size_of_step(tensor.optimizer, *args.step);
    bool finite = true;
    for (int v = 0; v < F::kWidth; ++v) {
      const float gradient =
          gradients[v] * unscale + tensor.optimizer.decay_in_gradient() * weights[v];
      weights[v] -= size.shrinkage * weights[v] +
                    change(tensor.optimizer, size, gradient, first[v], second[v]);
      finite = finite && isfinite(weights[v]);
    }
    F::store(tensor.weights, i, weights);
    if (tensor.first_slot != nullptr) F::store(tensor.first_slot, i, first);
    if (tensor.second_slot != nullptr) F::store(tensor.second_slot, i, second);
    if (tensor.narrow_weights != nullptr)
      Form<Narrow, F::kWidth>::store(tensor.narrow_weights, i, weights);
    if (!finite) *args.divergence = NAN;
  });
}

template <typename Term>
__device__ float sum_over(const TensorList& list, Term term) {
  float sum = 0;
  for (int64_t chunk = blockIdx.x; chunk < list.chunks; chunk += gridDim.x) {
    visit_chunk(list, chunk, [&](auto form, const ListedTensor& tensor, int64_t i) {
      using F = decltype(form);
      const auto values = load_stored<F::kWidth>(tensor.element, tensor.values, i);
      for (int v = 0; v < F::kWidth; ++v) sum += term(values[v]);
    });
  }
  return sum;
}

ENGINEBENCH_KERNEL sum_of_squares(const SumOfSquares args) {
  float sum = sum_over(args.list, [](float value) { return value * value; });
  if (grid_sum(args.sum, sum)) *args.result = args.weight * sum;
}

ENGINEBENCH_KERNEL adjust_loss_scale(const AdjustLossScale args) {
  float overflows =
      sum_over(args.gradients, [](float value) { return isfinite(value) ? 0.0F : 1.0F; });
  if (!grid_sum(args.sum, overflows)) return;
  const float scale = *args.scale;
  const bool skips = overflows > 0 && scale > args.least_scale;
  const bool grows = !skips && *args.clean_steps >= args.growth_interval;
  *args.unscale = skips ? 0 : 1 / scale;
  *args.scale = skips ? scale / 2 : grows ? fminf(scale * 2, args.most_scale) : scale;
  *args.clean_steps = skips || grows ? 0 : *args.clean_steps + 1;
}

}  // namespace

void launch(const Update& args, cudaStream_t stream) {
  with_float_type(args.narrow, [&](auto zero) {
    launch_grid(update<decltype(zero)>, args.list.chunks, kThreads, stream, args);
  });
}

void launch(const SumOfSquares& args, cudaStream_t stream) {
  launch_for_sum(sum_of_squares, args.list.chunks, stream, args);
}

void launch(const AdjustLossScale& args, cudaStream_t stream) {
  launch_for_sum(adjust_loss_scale, args.gradients.chunks, stream, args);
}

}  // namespace enginebench::cuda
