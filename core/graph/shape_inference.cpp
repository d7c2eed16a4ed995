#include "core/graph/shape_inference.h"

#include <algorithm>

#include "core/error.h"
#include "core/graph/op_traits.h"

namespace enginebench {
namespace {

using Types = std::vector<TensorType>;

class Inference {
 public:
  Inference(std::string_view layer, const Op& op, const Types& inputs)
      : layer_(layer), op_(op), inputs_(inputs) {}

  Types operator()(const op::Constant& /*op*/) const {
    expect_inputs(0);
    return {{}};
  }
  Types operator()(const op::Convert& /*op*/) const {
    expect_inputs(1);
    require(inputs_[0].dtype == DType::u8, "takes bytes");
    return {{inputs_[0].shape}};
  }
  Types operator()(const op::Cast& /*op*/) const { refuse("is made by a pass only"); }
  Types operator()(const op::Chain& /*op*/) const { refuse("is made by a pass only"); }
  Types operator()(const op::Elementwise& op) const {
    expect_inputs(op.function.input_places(op.formula).size());
    TensorType result;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const auto shape = broadcast_shape(result.shape, floats(i));
      if (!shape) refuse("needs shapes that are equal, or 1, in each axis from the last");
      result.shape = *shape;
      if (inputs_[i].role == Role::weights) result.role = Role::weights;
    }
    require(result.shape.size() <= Strides::kMostAxes, "takes up to 6 axes");
    for (const TensorType& input : inputs_) {
      require(result.role == Role::data || input == result || input.shape.empty(),
              "cannot broadcast weights, whose order is the backend's own");
    }
    return {result};
  }
  Types operator()(const op::SumTo& op) const {
    expect_inputs(1);
    require(inputs_[0].role == Role::data && broadcast_shape(floats(0), op.shape) == floats(0) &&
                after_one_sum(floats(0), op.shape) == op.shape,
            "sums one run of neighbouring axes");
    return {{op.shape}};
  }
  Types operator()(const op::Dropout& op) const {
    require(op.rate >= 0 && op.rate < 1, "needs a rate from 0 to below 1");
    expect_inputs(1);
    return {{batch(0)}};
  }
  Types operator()(const op::Dense& /*op*/) const {
    expect_inputs(2);
    return {{dense_output(batch(0), weights(1, 2))}};
  }
  Types operator()(const op::DenseGradInput& op) const {
    expect_inputs(2);
    expect_gradient(0, dense_output(op.input_shape, weights(1, 2)));
    return {{op.input_shape}};
  }
  Types operator()(const op::DenseGradWeights& /*op*/) const {
    expect_inputs(2);
    const Shape shape{batch(1).back(), features(batch(0))};
    expect_gradient(1, dense_output(batch(0), shape));
    return {{shape, DType::f32, Role::weights}};
  }

  Types operator()(const op::Conv& op) const {
    expect_inputs(2);
    return {{conv_output(batch(0), weights(1, 4), op.window)}};
  }
  Types operator()(const op::ConvGradInput& op) const {
    expect_inputs(2);
    expect_gradient(0, conv_output(op.input_shape, weights(1, 4), op.window));
    return {{op.input_shape}};
  }
  Types operator()(const op::ConvGradWeights& op) const {
    expect_inputs(2);
    const Shape shape{batch(1).back(), batch(0).back(), op.window.height.size,
                      op.window.width.size};
    expect_gradient(1, conv_output(batch(0), shape, op.window));
    return {{shape, DType::f32, Role::weights}};
  }

  Types operator()(const op::Moments& /*op*/) const {
    expect_inputs(1);
    return Types(2, {{batch(0).back()}});
  }
  Types operator()(const op::TrackMoments& /*op*/) const {
    expect_inputs(4);
    expect_alike(4);
    return {};
  }
  Types operator()(const op::BatchNorm& op) const {
    expect_statistics(0, op.gamma);
    return {inputs_[0]};
  }
  Types operator()(const op::BatchNormGrad& op) const {
    expect_statistics(1, op.gamma);
    expect_gradient(0, batch(1));
    Types outputs(op.gamma ? 3 : 2, inputs_[2]);
    outputs[0] = inputs_[1];
    return outputs;
  }

  Types operator()(const op::MaxPool& op) const {
    expect_inputs(1);
    require(op.window.taps() <= 256, "takes windows of up to 256 cells");
    const Shape y = window_output(batch(0), op.window);
    return {{y}, {y, DType::u8}};
  }
  Types operator()(const op::MaxPoolGrad& op) const {
    expect_inputs(2);
    expect_gradient(0, window_output(op.input_shape, op.window));
    require(inputs_[1] == TensorType{batch(0), DType::u8}, "needs the taps of its max_pool");
    return {{op.input_shape}};
  }
  Types operator()(const op::AveragePool& op) const {
    expect_inputs(1);
    return {{window_output(batch(0), op.window)}};
  }
  Types operator()(const op::AveragePoolGrad& op) const {
    expect_inputs(1);
    expect_gradient(0, window_output(op.input_shape, op.window));
    return {{op.input_shape}};
  }

  Types operator()(const op::Concat& /*op*/) const {
    require(!inputs_.empty(), "takes at least one input");
    int64_t channels = 0;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      require(with_channels(batch(i), 1) == with_channels(batch(0), 1),
              "needs shapes that differ in the last axis only");
      channels += batch(i).back();
    }
    return {{with_channels(batch(0), channels)}};
  }
  Types operator()(const op::Slice& op) const {
    expect_inputs(1);
    require(op.first >= 0 && op.first + op.count <= batch(0).back(),
            "must lie within the last axis");
    return {{with_channels(batch(0), op.count)}};
  }

  Types operator()(const op::Softmax& /*op*/) const {
    expect_inputs(1);
    require(batch(0).size() == 2, "takes [batch, classes]");
    return {inputs_[0]};
  }
  Types operator()(const op::Loss& op) const {
    expect_inputs(2);
    expect_target(op.kind);
    return {{}};
  }
  Types operator()(const op::LossGrad& op) const {
    expect_inputs(3);
    expect_target(op.loss.kind);
    expect_gradient(2, {});
    return {inputs_[0]};
  }
  Types operator()(const op::L2Penalty& /*op*/) const {
    for (size_t i = 0; i < inputs_.size(); ++i) floats(i);
    return {{}};
  }
  Types operator()(const op::AdjustLossScale& /*op*/) const {
    require(inputs_.size() > 2 && floats(0).empty() && floats(1).empty(),
            "takes two scalars, then gradients");
    return {{}};
  }
  Types operator()(const op::Accumulate& /*op*/) const {
    expect_inputs(2);
    expect_alike(2);
    return {};
  }
  Types operator()(const op::Exchange& /*op*/) const { return (*this)(op::AwaitExchanges{}); }
  Types operator()(const op::AwaitExchanges& /*op*/) const {
    require(!inputs_.empty(), "takes one variable or more");
    return {};
  }
  Types operator()(const op::Update& op) const {
    const size_t tensors = 2 + slots_of(op.optimizer).size();
    expect_inputs(tensors + (op.scaled ? 1 : 0));
    expect_alike(tensors);
    if (op.scaled) require(floats(tensors).empty(), "needs a scalar as its last input");
    return {};
  }

  void require(bool holds, std::string_view rule) const {
    if (!holds) refuse(rule);
  }
  [[noreturn]] void refuse(std::string_view rule) const {
    std::string shapes;
    for (const TensorType& input : inputs_) shapes.append(" ").append(to_string(input.shape));
    throw bad_input("{}: {} {}; its inputs are{}", layer_, describe(op_), rule, shapes);
  }

 private:
  void expect_inputs(size_t count) const {
    require(inputs_.size() == count, fmt::format("takes {} inputs", count));
  }
  const Shape& floats(size_t index) const {
    require(inputs_[index].dtype == DType::f32, "takes floating-point values");
    return inputs_[index].shape;
  }
  const Shape& batch(size_t index) const {
    require(floats(index).size() >= 2 && inputs_[index].role == Role::data,
            "takes a batch of examples");
    return inputs_[index].shape;
  }
  const Shape& weights(size_t index, size_t rank) const {
    require(floats(index).size() == rank && inputs_[index].role == Role::weights,
            fmt::format("takes weights with {} axes", rank));
    return inputs_[index].shape;
  }
  void expect_gradient(size_t index, const Shape& shape) const {
    require(floats(index) == shape, fmt::format("needs a gradient of shape {}", to_string(shape)));
  }
  void expect_target(op::LossKind kind) const {
    require(batch(0).size() == 2, "takes a prediction of shape [batch, width]");
    if (kind == op::LossKind::cross_entropy) {
      require(inputs_[1] == TensorType{{batch(0)[0]}, DType::i32},
              "needs one integer label for each example");
    } else {
      require(inputs_[1] == inputs_[0], "needs a target shaped like the prediction");
    }
  }
  void expect_statistics(size_t x, bool gamma) const {
    expect_inputs(x + (gamma ? 5 : 4));
    for (size_t i = x + 1; i < inputs_.size(); ++i) {
      require(floats(i) == Shape{batch(x).back()}, "needs one of each parameter for each channel");
    }
  }
  void expect_alike(size_t count) const {
    floats(0);
    for (size_t i = 0; i < count; ++i) require(inputs_[i] == inputs_[0], "needs equal shapes");
  }
  static Shape with_channels(Shape shape, int64_t channels) {
    shape.back() = channels;
    return shape;
  }
  static int64_t features(const Shape& x) { return element_count(x) / x.at(0); }

  Shape dense_output(const Shape& x, const Shape& weights) const {
    require(features(x) == weights[1], "needs weights with one column for each input value");
    return {x[0], weights[0]};
  }
  Shape window_output(const Shape& x, const Window& window) const {
    require(x.size() == 4, "takes [batch, height, width, channel]");
    for (const WindowAxis& axis : {window.height, window.width}) {
      require(axis.stride >= 1 && axis.pad_before >= 0 && axis.pad_after >= 0 &&
                  axis.pad_before < axis.size && axis.pad_after < axis.size,
              "needs a stride of 1 or more, and less padding than its kernel is wide");
      require(std::max(axis.pad_before, axis.pad_after) <= 4096 &&
                  std::max(axis.size, axis.stride) <= INT32_MAX,
              "takes a padding of up to 4096, and a kernel and stride below 2^31");
    }
    if (!window.height.fits(x[1]) || !window.width.fits(x[2])) {
      throw bad_input("{}: a {}x{} kernel does not fit its {}x{} input", layer_, window.height.size,
                      window.width.size, x[1], x[2]);
    }
    return {x[0], window.height.output_extent(x[1]), window.width.output_extent(x[2]), x[3]};
  }
  Shape conv_output(const Shape& x, const Shape& weights, const Window& window) const {
    Shape output = window_output(x, window);
    require(weights == Shape{weights[0], x[3], window.height.size, window.width.size},
            "needs weights that match its window and the input's channels");
    output[3] = weights[0];
    return output;
  }

  std::string_view layer_;
  const Op& op_;
  const Types& inputs_;
};

}  // namespace

std::vector<TensorType> infer_types(std::string_view layer, const Op& op,
                                    const std::vector<TensorType>& inputs) {
  const Inference inference(layer, op, inputs);
  inference.require(!is_fused(op), "is made by the fusion pass only");
  return std::visit(inference, op);
}

}  // namespace enginebench
