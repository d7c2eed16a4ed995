#pragma once

#include <optional>
#include <string_view>
#include <variant>

#include "core/graph/optimizer.h"
#include "core/graph/tensor_type.h"
#include "core/graph/window.h"
#include "core/replication.h"

// The operations of a graph. Each comment gives inputs -> outputs. Fields marked "fused" are set
// only by the fusion pass, and only where the backend supports the result.
namespace enginebench::op {

// -> scalar
struct Constant {
  static constexpr std::string_view kName = "constant";
  float value = 0;
};

// bytes -> bytes / divisor + offset
struct Convert {
  static constexpr std::string_view kName = "convert";
  float divisor = 255;
  float offset = 0;
};

// a, b -> a + b
struct Add {
  static constexpr std::string_view kName = "add";
};

// x, bias -> x + bias along the last axis
struct BiasAdd {
  static constexpr std::string_view kName = "bias_add";
};

// dy -> its sum over all axes but the last
struct BiasGrad {
  static constexpr std::string_view kName = "bias_grad";
};

// x -> max(x, 0). A NaN stays one, so that divergence reaches the loss.
struct Relu {
  static constexpr std::string_view kName = "relu";
};

// dy, y -> scale * dy where y > 0, else 0
struct ReluGrad {
  static constexpr std::string_view kName = "relu_grad";
  float scale = 1;  // fused
};

// x -> tanh(x)
struct Tanh {
  static constexpr std::string_view kName = "tanh";
};

// dy, y -> dy * (1 - y * y)
struct TanhGrad {
  static constexpr std::string_view kName = "tanh_grad";
};

// x -> x / (1 - rate) where kept, else 0. Nodes with the same stream draw the same mask.
struct Dropout {
  static constexpr std::string_view kName = "dropout";
  float rate = 0;
  int64_t stream = 0;

  float scale() const { return 1 / (1 - rate); }
};

// What follows a product, in this order. A bias is the node's last input.
struct Epilogue {
  bool bias = false;
  bool relu = false;
  std::optional<Dropout> dropout = {};
};

// x [n, ...], weights [out, in] -> [n, out]. All axes of x but the first are flattened.
struct Dense {
  static constexpr std::string_view kName = "dense";
  Epilogue epilogue = {};  // fused
};

// What follows an input's gradient, in this order. Each takes one more input.
struct GradEpilogue {
  bool add = false;                // the gradient from the input's other consumers
  std::optional<float> gate = {};  // a ReluGrad of this scale, with its y
};

// dy, weights -> dx
struct DenseGradInput {
  static constexpr std::string_view kName = "dense_grad_input";
  Shape input_shape;
  GradEpilogue then = {};  // fused
};

// x, dy -> gradient of the weights and, with `bias`, of the bias
struct DenseGradWeights {
  static constexpr std::string_view kName = "dense_grad_weights";
  bool bias = false;  // fused
  // Fused. The weights and their slots follow as inputs, and their gradient is no output.
  std::optional<Optimizer> update = {};
};

// x [n, h, w, in], weights [out, in, kh, kw] -> [n, oh, ow, out]
struct Conv {
  static constexpr std::string_view kName = "conv";
  Window window;
  Epilogue epilogue = {};  // fused
};

// As DenseGradInput.
struct ConvGradInput {
  static constexpr std::string_view kName = "conv_grad_input";
  Window window;
  Shape input_shape;
  GradEpilogue then = {};  // fused
};

// As DenseGradWeights.
struct ConvGradWeights {
  static constexpr std::string_view kName = "conv_grad_weights";
  Window window;
  bool bias = false;  // fused
};

// x -> mean and biased variance over all axes but the last
struct Moments {
  static constexpr std::string_view kName = "moments";
};

// mean, variance, running mean, running variance -> nothing: the last two change in place.
// The running variance is the unbiased one.
struct TrackMoments {
  static constexpr std::string_view kName = "track_moments";
  float decay = 0;
  int64_t samples = 1;

  double unbiasing() const {
    return samples > 1 ? static_cast<double>(samples) / static_cast<double>(samples - 1) : 1;
  }
};

// x, mean, variance, beta, gamma if there is one
//   -> (x - mean) / sqrt(variance + epsilon) * gamma + beta
// It has a gradient if mean and variance are the Moments of x.
struct BatchNorm {
  static constexpr std::string_view kName = "batch_norm";
  float epsilon = 0;
  bool gamma = false;
  bool add = false;   // fused: adds the last input
  bool relu = false;  // fused, after that
};

// dy, then the inputs of the BatchNorm -> dx (through the moments too), dbeta, dgamma if any
struct BatchNormGrad {
  static constexpr std::string_view kName = "batch_norm_grad";
  float epsilon = 0;
  bool gamma = false;
  bool relu = false;  // fused: dy is that of a ReLU after the BatchNorm
};

// x [n, h, w, c] -> y, and for each element the u8 tap of its first maximum. Padding never wins.
struct MaxPool {
  static constexpr std::string_view kName = "max_pool";
  Window window;
};

// dy, taps -> dx
struct MaxPoolGrad {
  static constexpr std::string_view kName = "max_pool_grad";
  Window window;
  Shape input_shape;
};

// x [n, h, w, c] -> the mean of each window's cells, of which padding is none
struct AveragePool {
  static constexpr std::string_view kName = "average_pool";
  Window window;
};

// dy -> dx
struct AveragePoolGrad {
  static constexpr std::string_view kName = "average_pool_grad";
  Window window;
  Shape input_shape;
};

// tensors... -> them, joined along the last axis
struct Concat {
  static constexpr std::string_view kName = "concat";
};

// x -> a part of its last axis
struct Slice {
  static constexpr std::string_view kName = "slice";
  int64_t first = 0;
  int64_t count = 0;
};

// logits [n, classes] -> probabilities
struct Softmax {
  static constexpr std::string_view kName = "softmax";
};

// Cross-entropy takes logits and i32 labels [n]; squared error takes two tensors of one shape.
enum class LossKind { cross_entropy, squared_error };

// prediction [n, width], target -> weight * the mean loss
struct Loss {
  static constexpr std::string_view kName = "loss";
  LossKind kind = LossKind::cross_entropy;
  float weight = 1;
};

// prediction, target, the scalar gradient of the loss -> gradient of the prediction
struct LossGrad {
  static constexpr std::string_view kName = "loss_grad";
  Loss loss;
};

// tensors... -> weight / 2 * the sum of their squares
struct L2Penalty {
  static constexpr std::string_view kName = "l2_penalty";
  float weight = 1;
};

// gradient, sum -> nothing: the sum, a variable, takes the gradient in. For a batch in slices.
struct Accumulate {
  static constexpr std::string_view kName = "accumulate";
  bool restarts = false;  // what the sum held is dropped
};

// variables... -> nothing: starts a collective on them among the replicas, in place. They must be
// left alone until they have been awaited.
struct Exchange {
  static constexpr std::string_view kName = "exchange";
  Collective kind = Collective::all_reduce;
  int owner = 0;
};

// the variables of all exchanges under way -> nothing
struct AwaitExchanges {
  static constexpr std::string_view kName = "await_exchanges";
};

// loss scale, count of clean steps, gradients... -> 1 / scale, or 0 if a gradient is not finite
// The first two change in place. Overflow halves the scale and zeroes the count. A clean step adds
// to the count; if that has reached `growth_interval`, it doubles the scale and zeroes the count.
struct AdjustLossScale {
  static constexpr std::string_view kName = "adjust_loss_scale";
  // From here down no step is skipped, so that a run which cannot be saved fails and does not idle.
  static constexpr float kLeastScale = 0x1p-14F;
  static constexpr float kMostScale = 0x1p64F;
  int64_t growth_interval = 1;
};

// gradient, variable, slots... -> nothing: the variable and its slots change in place
struct Update {
  static constexpr std::string_view kName = "update";
  Optimizer optimizer;
  bool scaled = false;  // a last, scalar input multiplies the gradient; at 0 nothing changes
};

}  // namespace enginebench::op

namespace enginebench {

using Op =
    std::variant<op::Constant, op::Convert, op::Add, op::BiasAdd, op::BiasGrad, op::Relu,
                 op::ReluGrad, op::Tanh, op::TanhGrad, op::Dropout, op::Dense, op::DenseGradInput,
                 op::DenseGradWeights, op::Conv, op::ConvGradInput, op::ConvGradWeights,
                 op::Moments, op::TrackMoments, op::BatchNorm, op::BatchNormGrad, op::MaxPool,
                 op::MaxPoolGrad, op::AveragePool, op::AveragePoolGrad, op::Concat, op::Slice,
                 op::Softmax, op::Loss, op::LossGrad, op::L2Penalty, op::Accumulate, op::Exchange,
                 op::AwaitExchanges, op::AdjustLossScale, op::Update>;

}  // namespace enginebench
