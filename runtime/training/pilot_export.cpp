#include "runtime/training/pilot_export.h"

#include <algorithm>
#include <utility>

#include "core/graph/op_traits.h"
#include "runtime/formats/tflite.h"

namespace enginebench {
namespace {

using TensorId = TfliteWriter::TensorId;

class Translator {
 public:
  explicit Translator(const Session& session)
      : session_(session), graph_(build_step(session.model(), {Mode::predict, 1}).graph) {}

  std::string translate() {
    // The car looks the input up by both of these names.
    const Value image = graph_.inputs()[0];
    tensors_[image] = writer_.activation("serving_default_img_in:0", graph_.shape(image));
    for (std::span<const Node> rest = graph_.nodes(); !rest.empty();)
      rest = rest.subspan(add_layer(rest));
    std::vector<TfliteWriter::Named> outputs;
    for (const Head& head : session_.model().heads)
      outputs.push_back({head.name, tensors_.at(graph_.outputs()[outputs.size()])});
    return writer_.finish({"img_in", tensors_[image]}, outputs);
  }

 private:
  TensorId result_of(const Node& node) {
    return tensors_[node.outputs[0]] = writer_.activation(node.name + "/" + describe(node.op),
                                                          graph_.shape(node.outputs[0]));
  }

  TensorId parameter(Value value) {
    const Variable& variable = *std::ranges::find(graph_.variables(), value, &Variable::value);
    std::vector<float> values(variable.type.elements());
    session_.state().read(variable.name, values);
    const Shape& shape = variable.type.shape;
    if (shape.size() != 4) return writer_.constant(variable.name, shape, values);
    std::vector<float> channels_last(values.size());
    const int64_t channels = shape[1];
    const int64_t taps = shape[2] * shape[3];
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      channels_last[(i / (channels * taps) * taps + i % taps) * channels + i / taps % channels] =
          values[i];
    }
    return writer_.constant(variable.name, {shape[0], shape[2], shape[3], channels}, channels_last);
  }

  // Returns how many nodes that took.
  size_t add_layer(std::span<const Node> nodes) {
    const Node& first = nodes[0];
    TensorId x = tensors_.at(first.inputs[0]);
    if (is_one_of<op::Softmax>(first.op)) {
      writer_.softmax(x, result_of(first));
      return 1;
    }
    if (!is_one_of<op::Conv, op::Dense>(first.op) || nodes.size() < 2 ||
        !is_one_of<op::BiasAdd>(nodes[1].op)) {
      throw std::logic_error(first.name + " has no counterpart in TensorFlow Lite");
    }
    const bool relu = nodes.size() > 2 && is_one_of<op::Relu>(nodes[2].op);
    const auto* conv = std::get_if<op::Conv>(&first.op);
    if (conv == nullptr && graph_.shape(first.inputs[0]).size() > 2) {
      const int64_t features = graph_.type(first.inputs[0]).elements();
      const TensorId image = std::exchange(x, writer_.activation("flattened", {1, features}));
      writer_.flatten(image, features, x);
    }
    const std::vector<TensorId> inputs{x, parameter(first.inputs[1]),
                                       parameter(nodes[1].inputs[1])};
    const TensorId y = result_of(nodes[relu ? 2 : 1]);
    conv != nullptr ? writer_.conv(inputs, conv->window, relu, y) : writer_.dense(inputs, relu, y);
    return relu ? 3 : 2;
  }

  const Session& session_;
  Graph graph_;
  TfliteWriter writer_;
  std::map<Value, TensorId> tensors_;
};

}  // namespace

std::string pilot_as_tflite(const Session& session) { return Translator(session).translate(); }

}  // namespace enginebench
