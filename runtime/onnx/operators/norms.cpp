// Norms and dropout.
#include "runtime/onnx/operators/call.h"
#include "runtime/onnx/patterns/layer_norm.h"
#include "runtime/onnx/tensors/frame.h"

namespace enginebench::onnx::importer {
namespace {

Tensor batch_norm(const Call& call) {
  const Tensor& x = call[0];
  const int64_t channels = x.size(x.axis(1));
  const double epsilon = call.number("epsilon", 1e-5);
  const double momentum = call.number("momentum", 0.9);
  const auto per_channel = [&](size_t input) { return for_channels(call[input], x); };
  const auto is_statistic = [&](size_t input) {
    return call[input].weight != nullptr && is_contiguous(per_channel(input).layout);
  };
  const bool tracks = is_statistic(3) && is_statistic(4);
  // As in weight standardisation.
  if (call.flag("training_mode") && !tracks) {
    if (x.is_batched) throw bad_input("it has no running statistics to predict with");
    return standardize(x, joined({0}, axes_in(2, x.rank())), epsilon) * per_channel(1) +
           per_channel(2);
  }
  if (!tracks || per_channel(1).is_batched || per_channel(2).is_batched ||
      !(epsilon > 0 && momentum >= 0 && momentum <= 1))
    return (x - per_channel(3)) * (per_channel(1) / apply("sqrt", per_channel(4) + epsilon)) +
           per_channel(2);
  const Frame frame({move_axis(x, 1, -1)}, 1);
  const Value y = call.builder.add(
      op::BatchNorm{finite_float(epsilon), true, static_cast<float>(momentum)},
      {arrange(frame[0], rows_shape(frame[0], channels)),
       call.builder.claim_statistic(*call[3].weight, "mean for " + call.node.inputs[1]),
       call.builder.claim_statistic(*call[4].weight, "variance for " + call.node.inputs[1]),
       arrange(call[2], {channels}), arrange(call[1], {channels})});
  return move_axis(frame.result(y, {channels}), -1, 1);
}

Sequence layer_normalization(const Call& call) {
  const Tensor& x = call[0];
  const Axes axes = axes_in(call.axis(-1), x.rank());
  const double epsilon = call.number("epsilon", 1e-5);
  const Tensor scaled = layer_norm(x, axes, epsilon) * call[1];
  Sequence outputs{call.has(2) ? scaled + call[2] : scaled};
  if (call.node.outputs.size() == 1) return outputs;
  outputs.push_back(mean(x, axes));
  const Tensor centred = x - outputs[1];
  outputs.push_back(1 / apply("sqrt", mean(centred * centred, axes) + epsilon));
  return outputs;
}

Tensor rms_normalization(const Call& call) {
  const Tensor& x = call[0];
  const Tensor squares = mean(x * x, axes_in(call.axis(-1), x.rank()));
  return x * (1 / apply("sqrt", squares + call.number("epsilon", 1e-5))) * call[1];
}

Tensor normalized_in_groups(const Call& call, int64_t groups) {
  const Tensor& x = call[0];
  const int64_t channels = x.size(x.axis(1));
  if (groups < 1 || channels % groups != 0)
    throw bad_input("its groups do not divide its channels");
  const Shape shape = x.shape();
  const Tensor grouped =
      reshape(x, joined({shape[0], groups, channels / groups}, {shape.begin() + 2, shape.end()}));
  const Tensor y = standardize(grouped, axes_in(2, grouped.rank()), call.number("epsilon", 1e-5));
  // Opsets 18 to 20 have a scale for each group, and not for each channel.
  const auto per_channel = [&](const Tensor& vector) {
    if (vector.elements() == channels) return for_channels(vector, x);
    return for_channels(expand(reshape(vector, {groups, 1}), {groups, channels / groups}), x);
  };
  return reshape(y, shape) * per_channel(call[1]) + per_channel(call[2]);
}

Tensor local_response_norm(const Call& call) {
  const Tensor& x = call[0];
  const int64_t channels = x.size(x.axis(1));
  op::Gather map{0, call.integer("size", 0), {}};
  if (map.taps < 1) throw bad_input("it needs a size of 1 or more");
  map.indices.resize(call.builder.spend(element_count({channels, map.taps})));
  for (int64_t i = 0; i < std::ssize(map.indices); ++i) {
    const int64_t source = i / map.taps + i % map.taps - (map.taps - 1) / 2;
    map.indices[i] = source >= 0 && source < channels ? static_cast<int32_t>(source) : -1;
  }
  const double weight = call.number("alpha", 1e-4) / static_cast<double>(map.taps);
  const Tensor base = take(x * x, 1, std::move(map)) * weight + call.number("bias", 1);
  return x / apply("power", base, scalar(x, call.number("beta", 0.75)));
}

// It trains with its ratio, also if the file was exported for inference.
Sequence dropout_node(const Call& call) {
  const bool is_in_training = call.has(2) && call.number(2) != 0;
  const double own = call.has(1) ? call.number(1) : call.number("ratio", is_in_training ? 0.5 : 0);
  const double rate = call.dropout_rate ? *call.dropout_rate : own;
  // Its second output is the mask, which is known only where nothing is dropped.
  if (is_in_training && rate > 0) return {dropout(call[0], rate)};
  return {dropout(call[0], rate),
          expand(call.constant({}, {1}, DataType::boolean), call[0].shape())};
}

}  // namespace

Operators norm_operators() {
  using C = const Call&;
  return {
      {"BatchNormalization", batch_norm},
      {"Dropout", dropout_node},
      {"GroupNormalization",
       [](C c) { return normalized_in_groups(c, c.integer("num_groups", 0)); }},
      {"InstanceNormalization",
       [](C c) { return normalized_in_groups(c, c[0].size(c[0].axis(1))); }},
      {"LRN", local_response_norm},
      {"LayerNormalization", layer_normalization},
      {"RMSNormalization", rms_normalization},
  };
}

}  // namespace enginebench::onnx::importer
