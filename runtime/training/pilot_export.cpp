#include "runtime/training/pilot_export.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/graph/op_traits.h"
#include "runtime/files/atomic_file.h"
#include "runtime/files/backup.h"
#include "runtime/formats/recipe_json.h"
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
    // It takes the outputs in the order of their names, so these are always Donkey's.
    const bool has_bins = session_.recipe().classifies();
    const TensorId steering = output(0);
    const TensorId throttle = output(1);
    return writer_.finish(
        {"img_in", tensors_[image]},
        {{has_bins ? "angle_out" : "n_outputs0", steering},
         {has_bins ? "throttle_out" : "n_outputs1", throttle}},
        recipe_to_json({session_.recipe().objectives, session_.recipe().preprocessing}).dump());
  }

 private:
  static Error no_counterpart(const std::string& layer) {
    return bad_input(
        "{} has no counterpart among the TensorFlow Lite operations that export writes; use "
        "--output=FILE.onnx",
        layer);
  }

  static bool is_plain(const op::Conv& conv) {
    const auto is_plain_axis = [](const WindowAxis& axis) {
      return axis.pad_before + axis.pad_after == 0 && axis.dilation == 1;
    };
    return conv.groups == 1 && is_plain_axis(conv.window.height) &&
           is_plain_axis(conv.window.width);
  }

  static std::string title_of(const Node& node) {
    const auto* conv = std::get_if<op::Conv>(&node.op);
    return fmt::format("{} ({}{})", node.name, describe(node.op),
                       conv == nullptr   ? ""
                       : is_plain(*conv) ? " without a bias"
                                         : " with padding, groups or dilation");
  }

  // The car needs two outputs, so a product picks each value of a single one.
  TensorId output(size_t index) {
    const std::vector<std::string>& names = session_.spec().model.output_names;
    if (names.size() == 2) return tensor_of(graph_.outputs()[index], names[index]);
    std::vector<float> weights(2);
    weights[index] = 1;
    const std::string name = fmt::format("{}_{}", names[0], index);
    const TensorId value = writer_.activation(name, {1, 1});
    writer_.dense({tensor_of(graph_.outputs()[0], names[0]),
                   writer_.constant(name + ".weight", {1, 2}, weights),
                   writer_.constant(name + ".bias", {1}, std::vector<float>(1))},
                  false, value);
    return value;
  }

  // What lies within a layer, such as a product before its bias, has no tensor.
  TensorId tensor_of(Value value, const std::string& reader) const {
    if (!tensors_.contains(value)) throw no_counterpart(reader);
    return tensors_.at(value);
  }

  bool is_product_and_bias(const Node& product, const Node& sum) const {
    const auto* conv = std::get_if<op::Conv>(&product.op);
    const auto* dense = std::get_if<op::Dense>(&product.op);
    return (conv != nullptr ? is_plain(*conv)
                            : dense != nullptr && (!dense->keeps_axes ||
                                                   graph_.shape(product.inputs[0]).size() == 2)) &&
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

  // Returns whether it is a node without weights that can be written.
  bool add_function(const Node& node) {
    constexpr size_t kMostTransposedAxes = 5;
    const auto* transpose = std::get_if<op::Transpose>(&node.op);
    if (!is_one_of<op::Softmax, op::Concat, op::Reshape>(node.op) && !computes(node.op, "tanh") &&
        !computes(node.op, "sigmoid") &&
        (transpose == nullptr || transpose->order.size() > kMostTransposedAxes))
      return false;
    std::vector<TensorId> inputs(node.inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i)
      inputs[i] = tensor_of(node.inputs[i], title_of(node));
    const TensorId y = result_of(node);
    if (is_one_of<op::Softmax>(node.op)) writer_.softmax(inputs[0], y);
    if (is_one_of<op::Concat>(node.op)) writer_.concat(inputs, y);
    if (const auto* reshape = std::get_if<op::Reshape>(&node.op))
      writer_.reshape(inputs[0], reshape->trailing, y);
    if (transpose != nullptr) writer_.transpose(inputs[0], transpose->order, y);
    if (computes(node.op, "tanh")) writer_.tanh(inputs[0], y);
    if (computes(node.op, "sigmoid")) writer_.sigmoid(inputs[0], y);
    return true;
  }

  // Returns how many nodes that took.
  size_t add_layer(std::span<const Node> nodes) {
    const Node& first = nodes[0];
    if (add_function(first)) return 1;
    if (nodes.size() < 2 || !is_product_and_bias(first, nodes[1]))
      throw no_counterpart(title_of(first));
    TensorId x = tensor_of(first.inputs[0], first.name);
    const bool relu =
        nodes.size() > 2 && computes(nodes[2].op, "relu") && nodes[1].makes(nodes[2].inputs[0]);
    const auto* conv = std::get_if<op::Conv>(&first.op);
    if (conv == nullptr && graph_.shape(first.inputs[0]).size() > 2) {
      const int64_t features = graph_.type(first.inputs[0]).elements();
      const TensorId image = std::exchange(x, writer_.activation("flattened", {1, features}));
      writer_.reshape(image, {features}, x);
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

std::string pilot_as_tflite(const Session& session) {
  const Preprocessing& preprocessing = session.recipe().preprocessing;
  const auto changes_values = [](const Scaling& scaling) { return scaling != Scaling{}; };
  if (preprocessing.centred_pixels == true ||
      std::ranges::any_of(preprocessing.channel_scaling, changes_values))
    throw bad_input(
        "{} scales its pixels in a way that the car does not; train it with --pixel_mean=0 "
        "--pixel_std=1, or use --output=FILE.onnx",
        session.spec().model.name);
  return Translator(session).translate();
}

int64_t export_pilot(const Session& session, const std::filesystem::path& path,
                     const Notify& note) {
  const std::string bytes = pilot_as_tflite(session);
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
                                 fmt::format("IMAGE_W = {}", image[1]),
                                 fmt::format("IMAGE_DEPTH = {}", image[2])};
  // Fifteen digits undo the rounding of the bins' width.
  if (const auto& bins = spec.recipe.objectives.back().bins)
    lines.push_back(fmt::format("MODEL_CATEGORICAL_MAX_THROTTLE_RANGE = {:.15g}",
                                bins->width * static_cast<double>(spec.model.output_width(1))));
  const Preprocessing& preprocessing = spec.recipe.preprocessing;
  std::vector<std::string_view> masks;
  if (preprocessing.crop) masks.emplace_back("'CROP'");
  if (preprocessing.trapeze) masks.emplace_back("'TRAPEZE'");
  // An empty list counts too: the car would otherwise show the pilot frames that it never saw.
  const std::string list = fmt::format("[{}]", fmt::join(masks, ", "));
  lines.push_back("TRANSFORMATIONS = " + (preprocessing.masks_last ? "[]" : list));
  lines.push_back("POST_TRANSFORMATIONS = " + (preprocessing.masks_last ? list : "[]"));
  const auto add = [&](std::string_view name, int64_t value) {
    lines.push_back(fmt::format("ROI_{} = {}", name, value));
  };
  if (const auto& crop = preprocessing.crop) {
    add("CROP_TOP", crop->top);
    add("CROP_BOTTOM", crop->bottom);
    add("CROP_LEFT", crop->left);
    add("CROP_RIGHT", crop->right);
  }
  if (const auto& shape = preprocessing.trapeze) {
    add("TRAPEZE_UL", shape->upper_left);
    add("TRAPEZE_UR", shape->upper_right);
    add("TRAPEZE_LL", shape->lower_left);
    add("TRAPEZE_LR", shape->lower_right);
    add("TRAPEZE_MIN_Y", shape->top);
    add("TRAPEZE_MAX_Y", shape->bottom);
  }
  return lines;
}

}  // namespace enginebench
