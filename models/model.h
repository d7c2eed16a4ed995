#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/graph/graph.h"
#include "core/image_size.h"

namespace enginebench {

// What a BERT is asked for.
enum class TextHead { sequence_classes, token_classes, masked_tokens };

// What a user may change about a network of the zoo. Unset fields take its defaults.
struct ZooOptions {
  std::optional<ImageSize> image_size = {};
  std::optional<float> dropout = {};
  std::optional<double> throttle_range = {};
  std::optional<int64_t> classes = {};  // 1 is a number to learn, and no class
  std::optional<int64_t> channels = {};
  std::optional<float> drop_path = {};
  std::optional<int64_t> sequence_length = {};
  std::optional<TextHead> text_head = {};
  std::optional<int64_t> features = {};  // these two are the widths of an mlp
  std::optional<std::vector<int64_t>> hidden = {};
  bool operator==(const ZooOptions&) const = default;
};

// A new last layer for the first output.
struct HeadChange {
  int64_t units = 1;
  bool adds_layer = false;        // after the output, and not in place of its last layer
  bool takes_mean = false;        // over tokens or pixels, before the added layer
  bool classes_first = false;     // on axis 1 of the output, before and after
  bool keeps_activation = false;  // a softmax or sigmoid after the replaced layer
};

// With its inputs' shapes, this makes the same model from an ONNX file again.
struct ImportRecord {
  std::string checksum = {};  // of the file's graph, without its weights
  std::optional<float> dropout = {};
  std::vector<HeadChange> head_changes = {};
  // The inputs and outputs that are [n] in the file, and [n, 1] in the model.
  std::vector<std::string> scalars = {};
};

struct ImportSource;

inline constexpr std::string_view kAttentionMask = "attention_mask";

// What a network computes. It holds no weights, and says nothing of how to train them.
struct Model {
  static constexpr size_t kMostNodes = 20000;
  static constexpr int64_t kNoLimit = int64_t{INT32_MAX} + 1;

  Value add_input(std::string input_name, Shape example, DType dtype = DType::f32);
  void add_output(std::string output_name, Value value);

  // Of one example.
  Shape input_shape(size_t input = 0) const;
  // The same as users give it, which differs if it `takes_channels_first`.
  Shape given_input_shape(size_t input = 0) const;
  Shape output_shape(size_t output) const;
  int64_t output_width(size_t output) const {
    return graph.type(graph.outputs()[output]).elements();
  }
  int64_t total_output_width() const;
  bool takes_integers(size_t input) const {
    return graph.type(graph.inputs().at(input)).dtype == DType::i32;
  }
  // Whether all its inputs are rows of integers, of one length.
  bool takes_tokens() const;
  // Whether it has a row of outputs for each token, and not one for the example.
  bool labels_tokens() const { return graph.shape(graph.outputs().at(0)).size() == 3; }
  // The values of an integer input are below this: the rows of its embedding, 2 for a mask, or
  // else kNoLimit.
  int64_t id_limit(size_t input) const;

  // These take a layer's name, and throw if it has no variables.
  void freeze(const std::string& layer);
  // `layer` gives up its variables, and uses those of `owner` instead.
  void share_variables(const std::string& layer, const std::string& owner);

  std::string name;
  // The forward pass of one example. The first axis of each input is the batch, which is free.
  Graph graph = {};
  std::vector<std::string> input_names = {};
  std::vector<std::string> output_names = {};
  // If the zoo made it, the options that apply to it.
  std::optional<ZooOptions> zoo_options = {};
  // If timm or transformers defines it, the config.json that says so, without the classes.
  std::string hub_config = {};
  // Whether it came from an ONNX file, whose names and outputs an export then keeps.
  bool is_imported = false;
  // Whether users give its first input, an image, as [channels, height, width]. The graph has the
  // channels last all the same.
  bool takes_channels_first = false;
  std::vector<int32_t> onnx_input_types = {};  // the file's onnx::DataType of each input
  ImportRecord import_record = {};
  // The file, or what a checkpoint keeps of it. Null if there is neither.
  std::shared_ptr<const ImportSource> import_source = {};
};

// Whether it is called LAYER, or LAYER.weight or the like.
bool belongs_to(const Variable& variable, const std::string& layer);

// Gives a graph the model's inputs, for a batch of that size.
std::vector<Value> add_inputs(const Model& model, Graph& graph, int64_t batch);

// Adds the model to a graph, on inputs of any one batch size, and returns its outputs. In training,
// dropout is on, and a batch norm that is not frozen uses the batch's moments.
std::vector<Value> instantiate(const Model& model, Graph& graph, const std::vector<Value>& inputs,
                               bool training);

// Throws unless a model, layer or variable may have that name in a checkpoint.
void require_name(const std::string& name, size_t most_bytes = 256);

}  // namespace enginebench
