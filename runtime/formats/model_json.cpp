#include "runtime/formats/model_json.h"

#include <cmath>

#include "core/error.h"
#include "core/graph/op_traits.h"
#include "core/names.h"
#include "runtime/formats/json_fields.h"

namespace enginebench {
namespace json_fields {

void fields(WindowAxis& x, Visitor auto& field) {
  field("size", x.size);
  field("stride", x.stride);
  field("pad_before", x.pad_before);
  field("pad_after", x.pad_after);
  field("dilation", x.dilation);
}

// A mask may hold minus infinity, for which JSON has no number.
void any_float(const char* key, float& value, Visitor auto& field) {
  constexpr std::array<std::string_view, 3> kWords = {"nan", "inf", "-inf"};
  std::optional<std::string> word;
  if (std::isfinite(value)) {
    field(key, value);
  } else {
    word = kWords[std::isnan(value) ? 0 : value > 0 ? 1 : 2];
  }
  field("not_finite", word);
  if (word) value = std::array{NAN, INFINITY, -INFINITY}[choose("value", *word, kWords)];
}

// An operation can be part of a model if its attributes are listed here.
void fields(op::Constant& x, Visitor auto& field) { any_float("value", x.value, field); }
void fields(op::Elementwise& x, Visitor auto& field) { any_float("constant", x.constant, field); }
void fields(op::Dense& x, Visitor auto& field) { field("keeps_axes", x.keeps_axes); }
void fields(op::Embedding& x, Visitor auto& field) { field("padding_id", x.padding_id); }
void fields(op::LayerNorm& x, Visitor auto& field) { field("epsilon", x.epsilon); }
void fields(op::Reshape& x, Visitor auto& field) { field("trailing", x.trailing); }
void fields(op::Transpose& x, Visitor auto& field) { field("order", x.order); }
void fields(op::Softmax& /*x*/, Visitor auto& /*field*/) {}
void fields(op::Concat& /*x*/, Visitor auto& /*field*/) {}
void fields(op::ToFloat& /*x*/, Visitor auto& /*field*/) {}
void fields(op::ToInteger& /*x*/, Visitor auto& /*field*/) {}
void fields(op::Reorder& x, Visitor auto& field) { field("to", x.to); }
void fields(op::Dropout& x, Visitor auto& field) {
  field("rate", x.rate);
  field("stream", x.stream);
  field("whole_examples", x.whole_examples);
}

void fields(op::Slice& x, Visitor auto& field) {
  field("first", x.first);
  field("count", x.count);
}

void fields(op::Pad& x, Visitor auto& field) {
  field("before", x.before);
  field("after", x.after);
}

void fields(op::Gather& x, Visitor auto& field) {
  field("axis", x.axis);
  field("taps", x.taps);
  field("indices", x.indices);
  field("weights", x.weights);
}

void fields(op::MatMul& x, Visitor auto& field) {
  field("transposes_a", x.transposes_a);
  field("transposes_b", x.transposes_b);
}

void fields(op::Attention& x, Visitor auto& field) {
  field("heads", x.heads);
  field("scale", x.scale);
  field("packed", x.packed);
  field("causal", x.causal);
  field("masked", x.masked);
  field("dropout", x.dropout);
}
void fields(op::BatchNorm& x, Visitor auto& field) {
  field("epsilon", x.epsilon);
  field("gamma", x.gamma);
  field("decay", x.decay);
}
template <typename T>
requires std::same_as<T, op::Conv> || std::same_as<T, op::ConvGradInput> ||
    std::same_as<T, op::MaxPool> || std::same_as<T, op::AveragePool>
void fields(T& x, Visitor auto& field) {
  field("height", x.window.height);
  field("width", x.window.width);
  if constexpr (requires { x.groups; }) field("groups", x.groups);
  if constexpr (requires { x.input_shape; }) field("input_shape", x.input_shape);
}

template <typename T>
concept SavedOp = requires(T op, Writer writer) {
  fields(op, writer);
};

inline std::array<std::string_view, 2> names_of(Role /*role*/, Tag /*tag*/) {
  return {"data", "weights"};
}
inline std::array<std::string_view, 3> names_of(Variable::Kind /*kind*/, Tag /*tag*/) {
  return {"parameter", "statistic", "constant"};
}
inline std::array<std::string_view, 3> names_of(Initializer::Kind /*kind*/, Tag /*tag*/) {
  return {"constant", "uniform", "truncated_normal"};
}

void fields(Variable& x, Visitor auto& field) {
  field("name", x.name);
  field("shape", x.type.shape);
  field("role", x.type.role);
  field("kind", x.kind);
  field("initializer", x.initializer.kind);
  field("scale", x.initializer.scale);
  field("decays", x.decays);
  field("frozen", x.is_frozen);
  field("saved_transposed", x.is_saved_transposed);
  field("saved_shape", x.saved_shape);
}

void fields(ImageSize& x, Visitor auto& field) {
  field("height", x.height);
  field("width", x.width);
}

inline std::array<std::string_view, 3> names_of(TextHead /*head*/, Tag /*tag*/) {
  return {"sequence_classes", "token_classes", "masked_tokens"};
}

void fields(ZooOptions& x, Visitor auto& field) {
  field("image_size", x.image_size);
  field("dropout", x.dropout);
  field("throttle_range", x.throttle_range);
  field("classes", x.classes);
  field("channels", x.channels);
  field("drop_path", x.drop_path);
  field("sequence_length", x.sequence_length);
  field("text_head", x.text_head);
  field("features", x.features);
  field("hidden", x.hidden);
}

void fields(HeadChange& x, Visitor auto& field) {
  field("units", x.units);
  field("adds_layer", x.adds_layer);
  field("takes_mean", x.takes_mean);
  field("classes_first", x.classes_first);
  field("keeps_activation", x.keeps_activation);
}

void fields(ImportRecord& x, Visitor auto& field) {
  field("checksum", x.checksum);
  field("dropout", x.dropout);
  field("head_changes", x.head_changes);
  field("scalars", x.scalars);
}

}  // namespace json_fields
namespace {

using json_fields::Reader;
using json_fields::SavedOp;
using json_fields::Writer;

template <typename T>
T read_as(const Json& json, T value = {}) {
  Reader::read(json, value);
  return value;
}

template <size_t kIndex = 0>
Op read_op(const std::string& name, const Json& attributes) {
  if constexpr (kIndex == std::variant_size_v<Op>) {
    return read_as(attributes, op::Elementwise{Function(name)});
  } else {
    using Each = std::variant_alternative_t<kIndex, Op>;
    if constexpr (SavedOp<Each> && requires { Each::kName; }) {
      if (name == Each::kName) return read_as<Each>(attributes);
    }
    return read_op<kIndex + 1>(name, attributes);
  }
}

std::string read_name(const Json& json) {
  constexpr size_t kWithSuffix = 300;
  auto name = read_as<std::string>(json.at("name"));
  require_name(name, kWithSuffix);
  return name;
}

const Json::array_t& list_in(const Json& json, const char* key) {
  const auto& list = json.at(key).get_ref<const Json::array_t&>();
  if (list.size() > Model::kMostNodes)
    throw bad_input("it has more than {} {}", Model::kMostNodes, key);
  return list;
}

// What shape inference leaves open, and the backends rely on.
void check_node(const Graph& graph, const Node& node) {
  const auto* norm = std::get_if<op::BatchNorm>(&node.op);
  if (norm != nullptr && !(norm->epsilon > 0 && norm->decay >= 0 && norm->decay <= 1))
    throw bad_input("{}: batch_norm needs an epsilon above 0, and a decay from 0 to 1", node.name);
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const Variable* variable = graph.variable(node.inputs[i]);
    if (graph.type(node.inputs[i]).role == Role::weights &&
        !is_one_of<op::Dense, op::Conv, op::ConvGradInput, op::Embedding, op::Reorder>(node.op))
      throw bad_input("{}: only a product, an embedding or a reorder can read weights", node.name);
    if (is_one_of<op::BatchNorm>(node.op) && (i == 1 || i == 2) &&
        (variable == nullptr || variable->kind != Variable::Kind::statistic ||
         node.inputs[1] == node.inputs[2]))
      throw bad_input("{}: batch_norm needs running moments of its own", node.name);
  }
}

}  // namespace

// Values are numbered in the order in which they are listed: inputs, variables, then nodes'
// results.
Json model_to_json(const Model& model) {
  const Graph& graph = model.graph;
  std::vector<size_t> numbers(graph.value_count());
  size_t count = 0;
  Json json = {{"name", model.name}};
  if (model.zoo_options) json["zoo_options"] = Writer::of(*model.zoo_options);
  if (!model.hub_config.empty()) json["hub_config"] = model.hub_config;
  if (model.is_imported) json["imported"] = true;
  if (model.is_imported) json["import_record"] = Writer::of(model.import_record);
  if (model.is_imported) json["onnx_input_types"] = model.onnx_input_types;
  if (model.takes_channels_first) json["channels_first"] = true;
  for (const char* key : {"inputs", "variables", "nodes", "outputs"}) json[key] = Json::array();
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    numbers[graph.inputs()[i]] = count++;
    json["inputs"].push_back({{"name", model.input_names[i]}, {"shape", model.input_shape(i)}});
    if (graph.type(graph.inputs()[i]).dtype == DType::i32) json["inputs"].back()["integers"] = true;
  }
  for (const Variable& variable : graph.variables()) {
    numbers[variable.value] = count++;
    json["variables"].push_back(Writer::of(variable));
  }
  for (const Node& node : graph.nodes()) {
    Json entry = {{"name", node.name}, {"op", describe(node.op)}, {"inputs", Json::array()}};
    for (const Value input : node.inputs) entry["inputs"].push_back(numbers[input]);
    for (const Value output : node.outputs) numbers[output] = count++;
    entry["attributes"] = std::visit(
        []<typename T>(const T& op) -> Json {
          if constexpr (SavedOp<T>) return Writer::of(op);
          throw std::logic_error(describe(op) + " cannot be part of a model");
        },
        node.op);
    json["nodes"].push_back(std::move(entry));
  }
  for (size_t i = 0; i < graph.outputs().size(); ++i)
    json["outputs"].push_back(
        {{"name", model.output_names[i]}, {"value", numbers[graph.outputs()[i]]}});
  return json;
}

Model model_from_json(const Json& json) {
  Model model{read_name(json)};
  Graph& graph = model.graph;
  const auto value_of = [&](const Json& number) {
    if (read_as<uint64_t>(number) >= graph.value_count())
      throw bad_input("it reads a value before that is made");
    return number.get<Value>();
  };
  const auto require_axes = [](const Shape& shape, size_t most = Strides::kMostAxes - 1) {
    if (shape.size() > most || element_count(shape) > INT64_C(1) << 40U)
      throw bad_input("a tensor of shape {} is too large", to_string(shape));
    return shape;
  };
  if (json.contains("zoo_options")) model.zoo_options = read_as<ZooOptions>(json.at("zoo_options"));
  model.hub_config = json.value("hub_config", "");
  model.is_imported = json.value("imported", false);
  if (json.contains("import_record")) Reader::read(json.at("import_record"), model.import_record);
  if (json.contains("onnx_input_types"))
    Reader::read(json.at("onnx_input_types"), model.onnx_input_types);
  model.takes_channels_first = json.value("channels_first", false);
  for (const Json& input : list_in(json, "inputs"))
    model.add_input(read_name(input), require_axes(read_as<Shape>(input.at("shape"))),
                    input.value("integers", false) ? DType::i32 : DType::f32);
  for (const Json& entry : list_in(json, "variables")) {
    read_name(entry);
    const auto variable = read_as<Variable>(entry);
    require_axes(variable.type.shape, Strides::kMostAxes);
    if (variable.is_saved_transposed && variable.type.shape.size() != 2)
      throw bad_input("{} is no matrix, so it cannot be transposed", variable.name);
    if (variable.saved_shape && element_count(*variable.saved_shape) != variable.type.elements())
      throw bad_input("{} is saved with another number of values than it has", variable.name);
    graph.add_variable(variable);
  }
  for (const Json& node : list_in(json, "nodes")) {
    std::vector<Value> inputs;
    for (const Json& input : list_in(node, "inputs")) inputs.push_back(value_of(input));
    graph.add_node(read_name(node),
                   read_op(read_as<std::string>(node.at("op")), node.at("attributes")), inputs);
    check_node(graph, graph.nodes().back());
  }
  for (const Json& output : list_in(json, "outputs"))
    model.add_output(read_name(output), value_of(output.at("value")));
  return model;
}

}  // namespace enginebench
