#include "runtime/training/pilot_import.h"

#include <algorithm>
#include <ranges>

#include "core/error.h"
#include "models/zoo/catalog.h"
#include "runtime/files/bounded_json.h"
#include "runtime/formats/recipe_json.h"
#include "runtime/formats/tflite_reader.h"

namespace enginebench {
namespace {

using tflite::Operator;
using TfliteOperation = tflite::Document::Operation;

// From [out, height, width, in] to `shape`, which is [out, in, height, width].
std::vector<float> with_channels_first(const std::vector<float>& values, const Shape& shape) {
  const int64_t channels = shape[1];
  const int64_t taps = shape[2] * shape[3];
  std::vector<float> moved(values.size());
  for (int64_t i = 0; i < std::ssize(values); ++i)
    moved[(i / (channels * taps) * channels + i % channels) * taps + i / channels % taps] =
        values[i];
  return moved;
}

// Walks back from each output to the image, in the file and in our network side by side. Whatever
// else the file computes, such as the shape for a flatten, is never met.
class PilotMatcher {
 public:
  explicit PilotMatcher(const std::filesystem::path& path)
      : path_(path.string()), file_(tflite::read_document(path)) {}

  ModelSpec choose_model() const {
    if (file_.inputs.size() != 1 || file_.outputs.size() != 2)
      refuse("it does not have one input and two outputs");
    const Shape& image = file_.tensors[file_.inputs[0]].shape;
    if (image.size() != 4 || (image[3] != 1 && image[3] != 3) ||
        std::max(image[1], image[2]) > kLargestImageSide || std::min(image[1], image[2]) < 1)
      refuse("its input is not one image");
    const bool has_bins = maker_of(file_.outputs[0], "steering").code == Operator::softmax;
    ZooOptions options{.image_size = ImageSize{image[1], image[2]}, .channels = image[3]};
    const Recipe trained = stored_recipe();
    if (has_bins && !trained.objectives.empty() && trained.objectives.back().bins)
      options.throttle_range = 20 * trained.objectives.back().bins.value().width;
    try {
      ModelSpec spec = make_model(has_bins ? "donkey_categorical" : "donkey_linear", options);
      Preprocessing& preprocessing = spec.recipe.preprocessing;
      preprocessing.crop = trained.preprocessing.crop;
      preprocessing.trapeze = trained.preprocessing.trapeze;
      preprocessing.masks_last = trained.preprocessing.masks_last;
      return spec;
    } catch (const Error&) {
      refuse("its image is too small for Donkey's layers");
    }
  }

  bool has_recipe() const { return !file_.recipe.empty(); }

  std::map<std::string, std::vector<float>> weights_of(const ModelSpec& spec) {
    const Graph& graph = spec.model.graph;
    for (size_t output = 0; output < 2; ++output) {
      const std::string& head = spec.model.output_names[output];
      int32_t tensor = file_.outputs[output];
      if (spec.recipe.classifies()) tensor = input_of(expect(tensor, Operator::softmax, head), 0);
      for (const Node& node : graph.nodes() | std::views::reverse) {
        const bool is_head = std::ranges::count(spec.model.output_names, node.name) > 0;
        const bool has_weights =
            std::holds_alternative<op::Conv>(node.op) || std::holds_alternative<op::Dense>(node.op);
        if (has_weights && (!is_head || node.name == head))
          tensor = match_layer(graph, node, tensor, is_head);
      }
      if (tensor != file_.inputs[0]) refuse("it has more layers before conv2d_1");
    }
    return std::move(weights_);
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const {
    throw bad_input(
        "{} is not Donkey Car's linear or categorical pilot, as {}; give the checkpoint that it "
        "was exported from, or convert it to an ONNX file",
        path_, cause);
  }

  Recipe stored_recipe() const {
    try {
      return has_recipe() ? recipe_from_json(parse_ordered_json(file_.recipe)) : Recipe{};
    } catch (const std::exception&) {
      throw bad_input(
          "the metadata of {} is damaged or from a later release; copy it again, or upgrade "
          "enginebench",
          path_);
    }
  }

  const TfliteOperation& maker_of(int32_t tensor, const std::string& layer) const {
    for (const TfliteOperation& operation : file_.operations) {
      if (std::ranges::count(operation.outputs, tensor) > 0) return operation;
    }
    refuse("it has no layer for " + layer);
  }

  const TfliteOperation& expect(int32_t tensor, Operator code, const std::string& layer) const {
    const TfliteOperation& operation = maker_of(tensor, layer);
    if (operation.code != code) refuse("it has another operation in place of " + layer);
    return operation;
  }

  static int32_t input_of(const TfliteOperation& operation, size_t index) {
    return index < operation.inputs.size() ? operation.inputs[index] : -1;
  }

  std::vector<float> constant(int32_t index, const Shape& shape, const std::string& name) const {
    if (index < 0 || file_.tensors[index].shape != shape)
      refuse(fmt::format("its {} is not {}", name, to_string(shape)));
    std::vector<float> values = file_.values_of(file_.tensors[index]);
    if (std::ssize(values) != element_count(shape)) refuse("its weights are quantized");
    return values;
  }

  // Returns the tensor that the layer reads.
  int32_t match_layer(const Graph& graph, const Node& node, int32_t tensor, bool is_head) {
    const auto* conv = std::get_if<op::Conv>(&node.op);
    const TfliteOperation& layer =
        expect(tensor, conv != nullptr ? Operator::conv : Operator::dense, node.name);
    if (layer.activation != (is_head ? tflite::kNoActivation : tflite::kRelu))
      refuse(fmt::format("its {} has another activation", node.name));
    if (conv != nullptr && layer.plain_stride != conv->window.height.stride)
      refuse(fmt::format("its {} has another stride or padding", node.name));

    const Variable& weights = *graph.variable(node.inputs[1]);
    const Shape& own = weights.type.shape;
    weights_[weights.name] =
        conv != nullptr
            ? with_channels_first(
                  constant(input_of(layer, 1), {own[0], own[2], own[3], own[1]}, weights.name), own)
            : constant(input_of(layer, 1), own, weights.name);
    // The converter leaves out a bias of zeros.
    const std::string bias = node.name + ".bias";
    weights_[bias] = input_of(layer, 2) < 0 ? std::vector<float>(own[0])
                                            : constant(input_of(layer, 2), {own[0]}, bias);
    const bool flattens = conv == nullptr && graph.shape(node.inputs[0]).size() > 2;
    return flattens ? input_of(expect(input_of(layer, 0), Operator::reshape, "flattened"), 0)
                    : input_of(layer, 0);
  }

  std::string path_;
  tflite::Document file_;
  std::map<std::string, std::vector<float>> weights_;
};

}  // namespace

TflitePilot::TflitePilot(const std::filesystem::path& path) : WeightsFile(path.string()) {
  PilotMatcher matcher(path);
  spec_ = matcher.choose_model();
  holds_its_masks_ = matcher.has_recipe();
  values_ = matcher.weights_of(spec_);
  for (const Variable& variable : spec_.model.graph.variables())
    entries_[variable.name] = {"F32", variable.type.shape};
}

}  // namespace enginebench
