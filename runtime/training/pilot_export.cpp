#include "runtime/training/pilot_export.h"

#include <algorithm>
#include <fstream>
#include <utility>

#include "core/graph/op_traits.h"
#include "runtime/files/atomic_file.h"
#include "runtime/files/backup.h"
#include "runtime/formats/tflite.h"

namespace enginebench {
namespace {

using TensorId = TfliteWriter::TensorId;

bool holds_exactly(const std::filesystem::path& path, const std::string& bytes) {
  std::ifstream file(path, std::ios::binary);
  return std::equal(bytes.begin(), bytes.end(), std::istreambuf_iterator<char>(file), {});
}

class Translator {
 public:
  explicit Translator(const Session& session)
      : session_(session), graph_(build_step(session.spec(), {Mode::predict, 1}).graph) {}

  std::string translate() {
    // The car looks the input up by both of these names.
    const Value image = graph_.inputs()[0];
    tensors_[image] = writer_.activation("serving_default_img_in:0", graph_.shape(image));
    for (std::span<const Node> rest = graph_.nodes(); !rest.empty();)
      rest = rest.subspan(add_layer(rest));
    std::vector<TfliteWriter::Named> outputs;
    for (const std::string& name : session_.spec().model.output_names)
      outputs.push_back({name, tensor_of(graph_.outputs()[outputs.size()], name)});
    return writer_.finish({"img_in", tensors_[image]}, outputs);
  }

 private:
  static Error no_counterpart(const std::string& layer) {
    return bad_input(
        "{} has no counterpart in TensorFlow Lite; export a pilot that train has saved", layer);
  }

  // What lies within a layer, such as a product before its bias, has no tensor.
  TensorId tensor_of(Value value, const std::string& reader) const {
    if (!tensors_.contains(value)) throw no_counterpart(reader);
    return tensors_.at(value);
  }

  bool is_product_and_bias(const Node& product, const Node& sum) const {
    const auto* conv = std::get_if<op::Conv>(&product.op);
    const auto pads = [](const WindowAxis& axis) { return axis.pad_before + axis.pad_after > 0; };
    return is_one_of<op::Conv, op::Dense>(product.op) &&
           (conv == nullptr || !(pads(conv->window.height) || pads(conv->window.width))) &&
           computes(sum.op, "add") && product.makes(sum.inputs[0]) &&
           graph_.variable(product.inputs[1]) != nullptr &&
           graph_.variable(sum.inputs[1]) != nullptr &&
           graph_.shape(sum.inputs[1]) == Shape{graph_.shape(product.outputs[0]).back()};
  }

  TensorId result_of(const Node& node) {
    return tensors_[node.outputs[0]] = writer_.activation(node.name + "/" + describe(node.op),
                                                          graph_.shape(node.outputs[0]));
  }

  TensorId parameter(Value value) {
    const Variable& variable = *graph_.variable(value);
    const std::vector<float> values = session_.read(variable);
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
    if (is_one_of<op::Softmax>(first.op)) {
      const TensorId logits = tensor_of(first.inputs[0], first.name);
      writer_.softmax(logits, result_of(first));
      return 1;
    }
    if (nodes.size() < 2 || !is_product_and_bias(first, nodes[1])) throw no_counterpart(first.name);
    TensorId x = tensor_of(first.inputs[0], first.name);
    const bool relu =
        nodes.size() > 2 && computes(nodes[2].op, "relu") && nodes[1].makes(nodes[2].inputs[0]);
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

int64_t export_pilot(const Session& session, const std::filesystem::path& path,
                     const Notify& note) {
  const std::string bytes = Translator(session).translate();
  AtomicFile file(path);
  file.write(bytes);
  if (const auto backup = next_backup_of(path); backup && !holds_exactly(path, bytes)) {
    make_backup(path, *backup);
    note(fmt::format("the earlier {} is kept as {}", path.string(), backup->string()));
  }
  file.commit();
  return std::ssize(bytes);
}

std::vector<std::string> car_settings(const ModelSpec& spec) {
  const Shape image = spec.model.input_shape();
  std::vector<std::string> lines{fmt::format("IMAGE_H = {}", image[0]),
                                 fmt::format("IMAGE_W = {}", image[1]), "IMAGE_DEPTH = 3"};
  // Fifteen digits undo the rounding of the bins' width.
  if (const auto& bins = spec.recipe.objectives.at(1).bins)
    lines.push_back(fmt::format("MODEL_CATEGORICAL_MAX_THROTTLE_RANGE = {:.15g}",
                                bins->width * static_cast<double>(spec.model.output_width(1))));
  if (const auto& crop = spec.recipe.preprocessing.crop) {
    lines.insert(lines.end(),
                 {"TRANSFORMATIONS = ['CROP']", fmt::format("ROI_CROP_TOP = {}", crop->top),
                  fmt::format("ROI_CROP_BOTTOM = {}", crop->bottom),
                  fmt::format("ROI_CROP_LEFT = {}", crop->left),
                  fmt::format("ROI_CROP_RIGHT = {}", crop->right)});
  }
  return lines;
}

}  // namespace enginebench
