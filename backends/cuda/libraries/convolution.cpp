#include "backends/cuda/libraries/convolution.h"

#include <algorithm>

#include "core/passes/element_types.h"

namespace enginebench::cuda {
namespace {

// The tensors' ids are their places in Operands.
enum OperandId : int64_t { kA = 1, kB, kResult };

// cuDNN lists the axes as n, channel, height, width, whatever their order in memory.
Descriptor tensor(OperandId id, const Shape& nhwc, Precision precision) {
  constexpr int64_t kAlignment = 32;
  const int64_t row = nhwc[2] * nhwc[3];
  return describe_tensor(id, cudnn_type(activation_type(precision)),
                         {nhwc[0], nhwc[3], nhwc[1], nhwc[2]}, {nhwc[1] * row, 1, row, nhwc[3]},
                         kAlignment)
      .finalize();
}

Descriptor convolution(const Window& window) {
  const WindowAxis& height = window.height;
  const WindowAxis& width = window.width;
  return Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
      .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, int64_t{2})
      .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, {height.pad_before, width.pad_before})
      .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, {height.pad_after, width.pad_after})
      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, {height.stride, width.stride})
      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, {height.dilation, width.dilation})
      .finalize();
}

Descriptor operation(const Product& product) {
  // cuDNN infers the groups, from weights that have fewer channels than x.
  const Shape weights = product.weight_shape();
  const auto operand = [&](OperandId id, const Shape& shape) {
    return tensor(id, shape, product.precision);
  };
  if (product.direction == Direction::forward) {
    return Descriptor(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR)
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, convolution(product.window))
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, operand(kA, product.x))
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, operand(kB, weights))
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, operand(kResult, product.y))
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_TYPE_FLOAT, 1.0F)
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, CUDNN_TYPE_FLOAT, 0.0F)
        .finalize();
  }
  if (product.direction == Direction::grad_input) {
    return Descriptor(CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR)
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC, convolution(product.window))
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY, operand(kA, product.y))
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W, operand(kB, weights))
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, operand(kResult, product.x))
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA, CUDNN_TYPE_FLOAT, 1.0F)
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA, CUDNN_TYPE_FLOAT, 0.0F)
        .finalize();
  }
  return Descriptor(CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR)
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC, convolution(product.window))
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, operand(kA, product.x))
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY, operand(kB, product.y))
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW, operand(kResult, weights))
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA, CUDNN_TYPE_FLOAT, 1.0F)
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA, CUDNN_TYPE_FLOAT, 0.0F)
      .finalize();
}

bool is_acceptable(const Descriptor& engine, const Product& product, const GpuOptions& options) {
  // Transforms and narrow partial sums round more, which only a large product can be worth.
  const bool is_large = product.multiply_accumulates() >= int64_t{1} << 28;
  const auto is_refused = [&](cudnnBackendNumericalNote_t note) {
    switch (note) {
      case CUDNN_NUMERICAL_NOTE_TENSOR_CORE:  // on floats, this means TF32
        return product.precision == Precision::fp32;
      case CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS:
      case CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13:
        return true;
      case CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION:
        return !is_large || !is_16_bit(product.precision);
      case CUDNN_NUMERICAL_NOTE_FFT:
      case CUDNN_NUMERICAL_NOTE_WINOGRAD:
        return !is_large || !options.winograd;
      case CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC:
        return options.deterministic;
      default:
        return false;
    }
  };
  const auto behavior = engine.list<cudnnBackendBehaviorNote_t>(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE,
                                                                CUDNN_TYPE_BEHAVIOR_NOTE);
  // Compiling takes most of a second for each plan.
  return std::ranges::count(behavior, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) == 0 &&
         std::ranges::none_of(engine.list<cudnnBackendNumericalNote_t>(
                                  CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE),
                              is_refused);
}

std::optional<Candidate> try_plan(const CudnnTarget& target, const Descriptor& configuration,
                                  const Product& product, const GpuOptions& options) {
  const Descriptor engine = engine_of(configuration);
  if (!is_acceptable(engine, product, options)) return std::nullopt;
  const std::optional<Descriptor> plan = plan_of(target, configuration, product.scratch_bytes());
  if (!plan) return std::nullopt;
  const int64_t index = engine.number(CUDNN_ATTR_ENGINE_GLOBAL_INDEX);
  // Engine 0 takes every shape, and seconds over a large one.
  const bool is_slow = index == 0 && product.multiply_accumulates() >= int64_t{1} << 24;
  return Candidate{
      fmt::format("cudnn engine {}", index), false,
      [handle = target.handle, plan = *plan](const Operands& at) {
        return bind_plan(handle, plan, {kA, kB, kResult}, {at.a, at.b, at.result}, at.scratch);
      },
      is_slow};
}

}  // namespace

std::vector<Candidate> convolution_candidates(const CudnnTarget& target, const Product& product,
                                              const GpuOptions& options) {
  const Descriptor graph = operation_graph(target, {operation(product)});

  constexpr size_t kEnough = 8;
  std::vector<Candidate> candidates;
  std::optional<Candidate> slow;
  // For strict fp32 on a recent card, the first list can be all tensor cores.
  for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    try {
      for (const Descriptor& configuration : configurations(target, graph, mode)) {
        auto candidate = try_plan(target, configuration, product, options);
        if (!candidate) continue;
        if (candidate->is_slow) {
          slow = std::move(candidate);
          continue;
        }
        candidates.push_back(std::move(*candidate));
        if (candidates.size() == kEnough) return candidates;
      }
    } catch (const LibraryError&) {
      if (mode == CUDNN_HEUR_MODE_FALLBACK && candidates.empty() && !slow) throw;
    }
  }
  if (slow) candidates.push_back(std::move(*slow));
  return candidates;
}

}  // namespace enginebench::cuda
