#include "core/graph/shape_inference.h"

#include <algorithm>
#include <numeric>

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
  Types operator()(const op::ToFloat& /*op*/) const {
    expect_inputs(1);
    require(inputs_[0].dtype == DType::i32, "takes integers");
    return {{inputs_[0].shape}};
  }
  Types operator()(const op::ToInteger& /*op*/) const {
    expect_inputs(1);
    require(inputs_[0].role == Role::data, "takes no weights");
    return {{floats(0), DType::i32}};
  }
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
  Types operator()(const op::Dense& op) const {
    expect_inputs(2);
    return {{dense_output(batch(0), weights(1, 2), op.keeps_axes)}};
  }

  Types operator()(const op::DenseGradInput& op) const {
    expect_inputs(2);
    expect_gradient(0, dense_output(op.input_shape, weights(1, 2), batch(0).size() > 2));
    return {{op.input_shape}};
  }

  Types operator()(const op::DenseGradWeights& /*op*/) const {
    expect_inputs(2);
    const Shape shape{batch(1).back(), element_count(batch(0)) / pixel_count(batch(1))};
    expect_gradient(1, dense_output(batch(0), shape, batch(1).size() > 2));
    return {{shape, DType::f32, Role::weights}};
  }

  Types operator()(const op::Conv& op) const {
    expect_inputs(2);
    return {{conv_output(batch(0), weights(1, 4), op.window, op.groups)}};
  }

  Types operator()(const op::ConvGradInput& op) const {
    expect_inputs(2);
    const auto is_size = [](int64_t extent) { return extent >= 1 && extent <= INT32_MAX; };
    require(std::ranges::all_of(op.input_shape, is_size), "needs sizes from 1 to below 2^31");
    expect_gradient(0, conv_output(op.input_shape, weights(1, 4), op.window, op.groups));
    return {{op.input_shape}};
  }

  Types operator()(const op::ConvGradWeights& op) const {
    expect_inputs(2);
    const Shape shape{batch(1).back(), batch(0).back() / std::max<int64_t>(op.groups, 1),
                      op.window.height.size, op.window.width.size};
    expect_gradient(1, conv_output(batch(0), shape, op.window, op.groups));
    return {{shape, DType::f32, Role::weights}};
  }

  Types operator()(const op::MatMul& op) const {
    expect_inputs(2);
    const auto as_used = [](Shape shape, bool is_transposed) {
      if (is_transposed) std::swap(shape.back(), shape[shape.size() - 2]);
      return shape;
    };
    const Shape a = as_used(batch(0), op.transposes_a);
    const Shape b = as_used(batch(1), op.transposes_b);
    require(
        std::equal(a.begin(), a.end() - 2, b.begin(), b.end() - 2) && a.back() == b[b.size() - 2],
        "needs the same leading axes, and as many columns in a as rows in b");
    return {{with_channels(a, b.back())}};
  }

  Types operator()(const op::Embedding& /*op*/) const {
    expect_inputs(2);
    return {{embedded(weights(1, 2)[1])}};
  }

  Types operator()(const op::EmbeddingGrad& op) const {
    expect_inputs(2);
    expect_gradient(1, embedded(batch(1).back()));
    return {{{op.rows, batch(1).back()}, DType::f32, Role::weights}};
  }

  Types operator()(const op::Attention& op) const { return attention_outputs(op, 0); }

  Types operator()(const op::AttentionGrad& op) const {
    const Types outputs = attention_outputs(op.attention, op::AttentionGrad::kFirstOperand);
    expect_gradient(0, outputs[0].shape);
    require(inputs_[1] == outputs[0] && inputs_[2] == outputs[1], "needs its attention's outputs");
    const auto first = inputs_.begin() + op::AttentionGrad::kFirstOperand;
    return {first, first + static_cast<int>(op.attention.operand_count())};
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

  Types operator()(const op::LayerNorm& op) const {
    require(op.epsilon > 0, "needs an epsilon above 0");
    expect_inputs(3);
    expect_one_for_each_channel(0);
    return {inputs_[0]};
  }

  Types operator()(const op::LayerNormGrad& /*op*/) const {
    expect_inputs(3);
    expect_one_for_each_channel(1);
    expect_gradient(0, batch(1));
    return {inputs_[1], inputs_[2], inputs_[2]};
  }

  Types operator()(const op::MaxPool& op) const {
    expect_inputs(1);
    const Shape y = pooled(batch(0), op.window);
    require(op.window.taps() <= 256, "takes windows of up to 256 cells");
    return {{y}, {y, DType::u8}};
  }

  Types operator()(const op::MaxPoolGrad& op) const {
    expect_inputs(2);
    expect_gradient(0, pooled(op.input_shape, op.window));
    require(inputs_[1] == TensorType{batch(0), DType::u8}, "needs the taps of its max_pool");
    return {{op.input_shape}};
  }

  Types operator()(const op::AveragePool& op) const {
    expect_inputs(1);
    return {{pooled(batch(0), op.window)}};
  }

  Types operator()(const op::AveragePoolGrad& op) const {
    expect_inputs(1);
    expect_gradient(0, pooled(op.input_shape, op.window));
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

  Types operator()(const op::Pad& op) const {
    expect_inputs(1);
    require(op.before >= 0 && op.after >= 0, "cannot take anything away");
    return {{with_channels(batch(0), op.before + batch(0).back() + op.after)}};
  }

  Types operator()(const op::Gather& op) const {
    expect_inputs(1);
    return {{gathered(batch(0), op)}};
  }

  Types operator()(const op::GatherGrad& op) const {
    expect_inputs(1);
    const Shape x = with_extent(batch(0), op.gather.axis, op.extent);
    expect_gradient(0, gathered(x, op.gather));
    return {{x}};
  }

  Types operator()(const op::Reorder& op) const {
    expect_inputs(1);
    require((floats(0).size() == 2 || floats(0).size() == 4) && inputs_[0].role != op.to,
            "takes 2 or 4 axes in the other role");
    return {{floats(0), DType::f32, op.to}};
  }

  Types operator()(const op::Reshape& op) const {
    expect_inputs(1);
    const TensorType& x = inputs_[0];
    require(x.dtype != DType::u8 && x.role == Role::data && !x.shape.empty(),
            "takes floats or integers with one axis or more, and no weights");
    const int64_t each = element_count(op.trailing);
    require(op.trailing.size() < Strides::kMostAxes && each > 0 && x.elements() % each == 0,
            fmt::format("cannot divide its input into parts of {}", to_string(op.trailing)));
    Shape shape = op.trailing;
    shape.insert(shape.begin(), x.elements() / each);
    return {{shape, x.dtype}};
  }

  Types operator()(const op::Transpose& op) const {
    expect_inputs(1);
    Shape axes(batch(0).size());
    std::iota(axes.begin(), axes.end(), 0);
    require(axes.size() <= Strides::kMostAxes && std::ranges::is_permutation(op.order, axes),
            "needs each of up to 6 axes once");
    std::ranges::transform(op.order, axes.begin(), [&](int64_t axis) { return batch(0)[axis]; });
    return {{axes}};
  }

  Types operator()(const op::Softmax& /*op*/) const {
    expect_inputs(1);
    return {{batch(0)}};
  }

  Types operator()(const op::Loss& op) const {
    expect_inputs(2);
    require(op.smoothing >= 0 && op.smoothing <= 1, "needs a smoothing from 0 to 1");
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
    const Shape& prediction = batch(0);
    if (kind == op::LossKind::cross_entropy) {
      require(prediction.size() <= 3 &&
                  inputs_[1] == TensorType{{prediction.begin(), prediction.end() - 1}, DType::i32},
              "needs one integer label for each example, or for each token");
    } else {
      require(prediction.size() == 2, "takes a prediction of shape [batch, width]");
      require(inputs_[1] == inputs_[0], "needs a target shaped like the prediction");
    }
  }

  void expect_statistics(size_t x, bool gamma) const {
    expect_inputs(x + (gamma ? 5 : 4));
    expect_one_for_each_channel(x);
  }

  // Of the inputs after x.
  void expect_one_for_each_channel(size_t x) const {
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
  Shape with_extent(Shape shape, int64_t axis, int64_t extent) const {
    require(axis >= 1 && axis < std::ssize(shape), "needs one of its input's axes but the first");
    shape[axis] = extent;
    return shape;
  }

  Shape gathered(const Shape& x, const op::Gather& op) const {
    const int64_t count = std::ssize(op.indices);
    require(op.taps >= 1 && count % op.taps == 0 && count <= INT32_MAX &&
                (op.weights.empty() || std::ssize(op.weights) == count),
            "needs an index for each tap of each position, and as many weights or none");
    Shape y = with_extent(x, op.axis, count / op.taps);
    const auto is_within = [&](int32_t index) { return index >= -1 && index < x[op.axis]; };
    require(std::ranges::all_of(op.indices, is_within), "needs indices within its axis, or -1");
    return y;
  }

  Shape dense_output(const Shape& x, const Shape& weights, bool keeps_axes) const {
    require((keeps_axes ? x.back() : element_count(x) / x.at(0)) == weights[1],
            "needs weights with one column for each input value");
    return keeps_axes ? with_channels(x, weights[0]) : Shape{x[0], weights[0]};
  }

  Shape embedded(int64_t width) const {
    Shape shape = inputs_[0].shape;
    require(inputs_[0].dtype == DType::i32 && !shape.empty(), "takes integer ids");
    shape.push_back(width);
    return shape;
  }

  Types attention_outputs(const op::Attention& op, size_t first) const {
    expect_inputs(first + op.operand_count() + (op.masked ? 1 : 0));
    const Shape& queries = batch(first);
    const Shape& keys = batch(first + op.operand_count() - 1);
    require(queries.size() == 3 && keys.size() == 3 && keys[0] == queries[0] &&
                keys[2] == queries[2] && (op.packed || batch(first + 1) == keys),
            "takes [batch, tokens, width], with keys shaped like the values");
    const int64_t parts = op.packed ? 3 : 1;
    require(op.heads >= 1 && queries[2] % (parts * op.heads) == 0,
            "needs a width that its heads divide");
    require(!op.causal || queries[1] == keys[1], "needs a key for each query to be causal");
    require(!op.masked || inputs_.back() == TensorType{{keys[0], keys[1]}, DType::i32},
            "needs an integer mask of [batch, tokens]");
    require(
        op.dropout.rate >= 0 && op.dropout.rate < 1 && !op.dropout.whole_examples && op.scale > 0,
        "needs a dropout rate from 0 to below 1, and a scale above 0");
    return {{with_channels(queries, queries[2] / parts)}, {{queries[0], op.heads, queries[1]}}};
  }

  Shape window_output(const Shape& x, const Window& window) const {
    require(x.size() == 4, "takes [batch, height, width, channel]");
    for (const WindowAxis& axis : {window.height, window.width}) {
      require(std::min({axis.size, axis.stride, axis.dilation}) >= 1 &&
                  std::max({axis.size, axis.stride, axis.dilation}) <= INT32_MAX,
              "needs a kernel, stride and dilation from 1 to below 2^31");
      require(std::min(axis.pad_before, axis.pad_after) >= 0 &&
                  std::max(axis.pad_before, axis.pad_after) <= 4096,
              "takes a padding of up to 4096");
    }
    if (!window.height.fits(x[1]) || !window.width.fits(x[2])) {
      throw bad_input("{}: a {}x{} kernel does not fit its {}x{} input", layer_,
                      window.height.span(), window.width.span(), x[1], x[2]);
    }
    return {x[0], window.height.output_extent(x[1]), window.width.output_extent(x[2]), x[3]};
  }

  Shape pooled(const Shape& x, const Window& window) const {
    require(window.is_compact(), "needs less padding than its kernel is wide, and no dilation");
    return window_output(x, window);
  }

  Shape conv_output(const Shape& x, const Shape& weights, const Window& window,
                    int64_t groups) const {
    const Shape output = window_output(x, window);
    require(groups >= 1 && x[3] % groups == 0 && weights[0] % groups == 0,
            "needs groups that divide the channels of its input and its output");
    require(weights == Shape{weights[0], x[3] / groups, window.height.size, window.width.size},
            "needs weights that match its window and the input's channels");
    return with_channels(output, weights[0]);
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
