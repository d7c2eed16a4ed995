#include "runtime/onnx/export/export.h"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <ranges>
#include <set>

#include "core/graph/layers.h"
#include "core/graph/op_traits.h"
#include "models/endings.h"
#include "models/log_softmax.h"
#include "runtime/files/backup.h"
#include "runtime/formats/recipe_json.h"
#include "runtime/formats/tensor_files.h"
#include "runtime/onnx/export/operations.h"

namespace enginebench::onnx {

namespace fs = std::filesystem;

namespace exporting {
namespace {

struct Output {
  std::string name;
  Value value;
};

// Adds what `predict` does to the model's outputs.
std::vector<Output> add_predictions(Graph& graph, const ModelSpec& spec) {
  std::vector<Output> outputs;
  for (size_t i = 0; i < spec.model.output_names.size(); ++i) {
    const Objective& objective = spec.recipe.objectives.at(i);
    std::string name = spec.model.output_names[i];
    Value y = spec.model.graph.outputs()[i];
    if (!spec.model.is_imported && objective.loss.kind != op::LossKind::squared_error) {
      y = objective.classifies()
              ? graph.apply(name, op::Softmax{}, {y})
              : elementwise(graph, name, "sigmoid", {without_final_activation(graph, y)});
      if (name == "logits") name = "probabilities";
    }
    if (const auto& scaling = objective.scaling) {
      y = elementwise(graph, name, "scale", {y}, static_cast<float>(scaling->deviation));
      y = elementwise(graph, name, "shift", {y}, static_cast<float>(scaling->mean));
    }
    outputs.push_back({name, y});
  }
  return outputs;
}

ValueInfo value_info(std::string name, DataType type, const Shape& shape) {
  std::vector<Dimension> axes{{.name = "batch"}};
  for (size_t i = 1; i < shape.size(); ++i) axes.push_back({shape[i]});
  return {std::move(name), type, std::move(axes)};
}

// Whether the model's file had that input or output as [n], where the model has [n, 1].
bool is_scalar(const Model& model, const std::string& name, const Shape& shape) {
  return shape == Shape{1, 1} && std::ranges::count(model.import_record.scalars, name) > 0;
}

void add_input(GraphWriter& out, const Model& model, size_t index) {
  const Value value = model.graph.inputs()[index];
  const TensorType& type = model.graph.type(value);
  const Order order = is_exported_channels_first(model, index) ? channels_first(type.shape.size())
                                                               : same_order(type.shape.size());
  const DataType inner = type.dtype == DType::i32 ? DataType::i64 : DataType::f32;
  const DataType outer = index < model.onnx_input_types.size()
                             ? static_cast<DataType>(model.onnx_input_types[index])
                             : inner;
  const std::string name = out.unique_name(model.input_names[index]);
  const bool lacks_axis = is_scalar(model, name, type.shape);
  out.proto().inputs.push_back(
      value_info(name, outer, lacks_axis ? Shape{1} : in_order(type.shape, order)));
  out.begin_layer(name);
  const std::string x = outer == inner ? name : out.cast(name, inner);
  out.define(value, {lacks_axis ? out.node("Unsqueeze", {x, out.integers({1})}) : x, order});
}

void add_variable(GraphWriter& out, const Variable& variable, const ReadVariable& weights) {
  const std::string name = out.unique_name(variable.name);
  TensorProto tensor{
      name, DataType::f32, stored_shape(variable), [variable, weights](std::span<std::byte> bytes) {
        const std::vector<float> values = to_stored_order(variable, weights(variable));
        std::ranges::copy(std::as_bytes(std::span(values)), bytes.begin());
      }};
  // Whoever reads the file takes its initializers for what trains.
  if (variable.kind == Variable::Kind::constant) {
    out.proto().nodes.push_back({"Constant", {}, {name}, {{"value", std::move(tensor)}}, name});
  } else {
    out.proto().initializers.push_back(std::move(tensor));
  }
  const Order order =
      variable.is_saved_transposed ? Order{1, 0} : same_order(variable.type.shape.size());
  const Shape shape = in_order(variable.type.shape, order);
  out.begin_layer(name);
  out.define(variable.value,
             {shape == stored_shape(variable) ? name : out.reshape(name, shape), order});
}

// In one node, in place of the pieces that end with this one. Returns whether there is one.
bool write_log_softmax(GraphWriter& out, const Node& node) {
  const std::optional<Value> logits = computes(node.op, "subtract")
                                          ? logits_of_log_softmax(out.graph(), node.outputs[0])
                                          : std::nullopt;
  if (!logits) return false;
  const Form x = out.form_of(*logits);
  const int64_t axis = place_of(std::ssize(x.order) - 1, x.order);
  out.define(node.outputs[0], {out.node("LogSoftmax", {x.name}, {{"axis", axis}}), x.order});
  return true;
}

void add_node(GraphWriter& out, const Node& node) {
  if (out.is_defined(node.outputs.at(0))) return;  // a bias that its product has taken in
  out.begin_layer(node.name);
  if (write_log_softmax(out, node)) return;
  std::visit(
      [&](const auto& op) {
        if constexpr (requires { write(out, node, op); }) {
          write(out, node, op);
        } else {
          throw std::logic_error(describe(op) + " has no ONNX form");
        }
      },
      node.op);
}

void add_output(GraphWriter& out, const Model& model, const std::string& name, Value value) {
  out.begin_layer(name);
  Shape shape = out.graph().shape(value);
  std::string y = out.plain(value);
  if (is_scalar(model, name, shape)) {
    y = out.node("Squeeze", {y, out.integers({1})});
    shape.pop_back();
  }
  out.proto().nodes.push_back({"Identity", {y}, {name}, {}, name});
  out.proto().outputs.push_back(value_info(name, DataType::f32, shape));
}

void remove_unread_nodes(GraphProto& graph) {
  std::set<std::string> read;
  for (const ValueInfo& output : graph.outputs) read.insert(output.name);
  for (const NodeProto& node : std::views::reverse(graph.nodes)) {
    if (read.contains(node.outputs[0])) read.insert(node.inputs.begin(), node.inputs.end());
  }
  std::erase_if(graph.nodes,
                [&](const NodeProto& node) { return !read.contains(node.outputs[0]); });
}

// Removes the Identity that add_output ends with, where the node before it can take the name.
void name_outputs_directly(GraphProto& graph) {
  for (const ValueInfo& output : graph.outputs) {
    const auto maker_of = [&](const std::string& name) {
      return std::ranges::find_if(graph.nodes,
                                  [&](const NodeProto& node) { return node.outputs[0] == name; });
    };
    const auto identity = maker_of(output.name);
    const std::string inner = identity->inputs[0];
    const auto maker = maker_of(inner);
    if (maker == graph.nodes.end() || maker->op_type == "Constant" ||
        std::ranges::count(graph.outputs, inner, &ValueInfo::name) > 0) {
      continue;
    }
    maker->outputs[0] = output.name;
    graph.nodes.erase(identity);
    for (NodeProto& node : graph.nodes) std::ranges::replace(node.inputs, inner, output.name);
  }
}

GraphProto graph_of(const ModelSpec& spec, const ReadVariable& weights) {
  const Model& model = spec.model;
  Graph graph = model.graph;
  const std::vector<Output> outputs = add_predictions(graph, spec);
  GraphWriter out(graph);
  for (size_t i = 0; i < graph.inputs().size(); ++i) add_input(out, model, i);
  for (const Variable& variable : graph.variables()) add_variable(out, variable, weights);
  std::vector<std::string> names;
  names.reserve(outputs.size());
  for (const Output& output : outputs) names.push_back(out.unique_name(output.name));
  for (const Node& node : graph.nodes()) add_node(out, node);
  for (size_t i = 0; i < outputs.size(); ++i) add_output(out, model, names[i], outputs[i].value);
  out.proto().name = model.name;
  remove_unread_nodes(out.proto());
  name_outputs_directly(out.proto());
  return std::move(out.proto());
}

Properties metadata_of(Recipe recipe) {
  for (Objective& objective : recipe.objectives) objective.scaling.reset();  // the graph undoes it
  const auto text = [](const Json& json) {
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
  };
  Properties metadata{{"enginebench.recipe", text(recipe_to_json(recipe))}};
  if (!recipe.classes.names.empty()) metadata["classes"] = text(recipe.classes.names);
  return metadata;
}

bool have_same_bytes(const fs::path& a, const fs::path& b) {
  using Bytes = std::istreambuf_iterator<char>;
  std::ifstream first(a, std::ios::binary);
  std::ifstream second(b, std::ios::binary);
  return first && second && std::equal(Bytes(first), Bytes(), Bytes(second), Bytes());
}

}  // namespace
}  // namespace exporting

bool is_exported_channels_first(const Model& model, size_t input) {
  return input == 0 && (model.takes_channels_first ||
                        (!model.hub_config.empty() && model.input_shape().size() == 3));
}

Document to_document(const ModelSpec& spec, const ReadVariable& weights) {
  return {exporting::graph_of(spec, weights), kExportOpset, "enginebench",
          exporting::metadata_of(spec.recipe)};
}

int64_t export_onnx(const ModelSpec& spec, const ReadVariable& weights, const fs::path& path,
                    const Notify& note) {
  const Document document = to_document(spec, weights);
  const std::optional<fs::path> backup = next_backup_of(path);
  if (!backup) return write_document(document, path);
  make_backup(path, *backup);
  std::error_code ignored;
  try {
    const int64_t bytes = write_document(document, path);
    if (exporting::have_same_bytes(path, *backup)) {
      fs::remove(*backup, ignored);
    } else {
      note(fmt::format("the earlier {} is kept as {}", path.string(), backup->string()));
    }
    return bytes;
  } catch (...) {
    fs::remove(*backup, ignored);
    throw;
  }
}

}  // namespace enginebench::onnx
