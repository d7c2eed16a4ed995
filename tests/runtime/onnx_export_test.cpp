#include <nlohmann/json.hpp>
#include <set>

#include "backends/reference/reference_backend.h"
#include "core/graph/cost.h"
#include "core/graph/op_traits.h"
#include "models/zoo/catalog.h"
#include "runtime/formats/model_json.h"
#include "runtime/formats/recipe_json.h"
#include "runtime/onnx/export/export.h"
#include "runtime/onnx/import.h"
#include "runtime/training/session.h"
#include "tests/support/files.h"
#include "tests/support/onnx.h"
#include "tests/support/operations.h"

// tools/peers/onnx_export.py checks the files against ONNX's checker and ONNX Runtime.
namespace enginebench::test {
namespace {

onnx::Document exported(const ModelSpec& spec) {
  return onnx::parse_document(serialize(onnx::to_document(spec, seeded_weights)), spec.model.name);
}

int64_t nodes_of_type(const onnx::GraphProto& graph, const std::string& op_type) {
  return std::ranges::count(graph.nodes, op_type, &onnx::NodeProto::op_type);
}

template <typename T>
void add_if_a_model_can_hold(std::set<std::string>& names) {
  if constexpr (requires { T::kName; }) {
    Model model{"model"};
    model.graph.nodes().push_back({"layer", T{}, {}, {}});
    try {
      model_to_json(model);
      names.emplace(T::kName);
    } catch (const std::logic_error&) {
      return;
    }
  }
}

template <typename... Ops>
std::set<std::string> operations_of_models(std::type_identity<std::variant<Ops...>> /*all*/) {
  std::set<std::string> names;
  (add_if_a_model_can_hold<Ops>(names), ...);
  for (const Function function : Function::all()) names.emplace(function.name());
  return names;
}

TEST(OnnxExport, WritesEveryOperationAndFunctionThatAModelCanHold) {
  std::set<std::string> written;
  for (const ModelSpec& spec : models_with_every_operation()) {
    EXPECT_NO_THROW(exported(spec)) << spec.model.name;
    for (const Node& node : spec.model.graph.nodes()) written.insert(describe(node.op));
  }
  EXPECT_THAT(written, testing::ContainerEq(operations_of_models(std::type_identity<Op>())));
}

// For three examples, whose values depend on their places in the file's layout.
std::vector<float> output_of(const Model& model, const ReadVariable& weights) {
  Graph graph;
  std::vector<Value> inputs;
  for (const Value input : model.graph.inputs()) {
    TensorType type = model.graph.type(input);
    type.shape[0] = 3;
    if (model.takes_channels_first) std::rotate(&type.shape[1], &type.shape[3], &type.shape[3] + 1);
    inputs.push_back(graph.add_input(type));
  }
  if (model.takes_channels_first)
    inputs[0] = graph.apply("input", op::Transpose{{0, 2, 3, 1}}, {inputs[0]});
  graph.add_output(instantiate(model, graph, inputs, false).at(0));

  const auto backend = make_reference_backend();
  const auto state = backend->create_state(graph.variables());
  for (const Variable& variable : graph.variables()) state->write(variable.name, weights(variable));
  const auto executable = backend->compile(graph, *state);
  // The second example starts with padding, so that its first query sees no key.
  const std::vector<std::vector<int32_t>> tokens{{0, 1, 2, 3, 2, 0, 1, 1, 3},
                                                 {1, 1, 1, 0, 1, 1, 1, 1, 0}};
  for (int i = 0; i < std::ssize(inputs); ++i) {
    const TensorType& type = graph.type(graph.inputs()[i]);
    const std::string bytes =
        type.dtype == DType::i32 ? bytes_of(tokens[i]) : bytes_of(seeded_weights({"input", type}));
    std::ranges::copy(std::as_bytes(std::span(bytes)), executable->input(i).begin());
  }
  executable->run({});
  const std::span<const float> output = executable->output(0);
  return {output.begin(), output.end()};
}

TEST(OnnxExport, EveryOperationComesBackFromItsFile) {
  for (const ModelSpec& spec : models_with_every_operation()) {
    const Model& model = spec.model;
    SCOPED_TRACE(model.name);
    const Model back = onnx::import_model(exported(spec), "back", {}).model;
    EXPECT_EQ(back.input_names, model.input_names);
    EXPECT_EQ(back.output_names, model.output_names);
    EXPECT_EQ(parameter_count(back.graph.variables()), parameter_count(model.graph.variables()));
    const auto given = [](const Variable& variable) { return initial_values(variable, 0); };
    const auto expected =
        testing::Pointwise(testing::FloatNear(1e-5F), output_of(model, seeded_weights));
    EXPECT_THAT(output_of(back, given), expected);

    const onnx::Document again = onnx::to_document({back, spec.recipe}, given);
    EXPECT_THAT(output_of(onnx::import_model(again, "again", {}).model, given), expected);
  }
}

TEST(OnnxExport, ConvolutionsFollowEachOtherWithoutTransposes) {
  for (const auto& [name, transposes] : std::map<std::string, int>{
           {"resnet18", 0}, {"efficientnet_b0", 0}, {"inception3", 1}, {"donkey_linear", 2}}) {
    const onnx::GraphProto graph = onnx::to_document(make_model(name), seeded_weights).graph;
    EXPECT_EQ(nodes_of_type(graph, "Transpose"), transposes) << name;
    EXPECT_EQ(graph.inputs.at(0).shape->at(transposes == 0 ? 1 : 3).size, 3) << name;
  }
}

TEST(OnnxExport, InitializersAreTheWeightsAsFilesStoreThem) {
  std::map<std::string, Shape> shapes;
  for (const ModelSpec& spec : models_with_every_operation()) {
    for (const onnx::TensorProto& tensor : exported(spec).graph.initializers)
      shapes[spec.model.name + " " + tensor.name] = tensor.shape;
  }
  EXPECT_EQ(shapes.at("tokens packed.weight"), (Shape{4, 12}));
  EXPECT_EQ(shapes.at("gathers conv.weight"), (Shape{2, 2, 3}));
  EXPECT_TRUE(shapes.contains("convolutions norm.running_var"));
  EXPECT_FALSE(shapes.contains("gathers factors"));
}

TEST(OnnxExport, AnImportedModelKeepsItsInputsTypesThroughACheckpoint) {
  OnnxBuilder net;
  const std::string ids = net.input("ids", {OnnxBuilder::kFree, 3}, onnx::DataType::i32);
  const std::string rows = net.node("Gather", {net.weights("table", {5, 2}), ids});
  // JSON has no number for infinity, and none of a float's length for the largest one.
  net.output(
      net.node("LayerNormalization", {rows, net.weights("gamma", {2})}, {{"epsilon", INFINITY}}),
      "y");
  const Model model =
      model_from_json(model_to_json(onnx::import_model(net.document(), "m", {}).model));
  const onnx::GraphProto graph = exported({model, {.objectives = {Objective::none()}}}).graph;
  EXPECT_EQ(graph.inputs.at(0).type, onnx::DataType::i32);
  EXPECT_EQ(graph.outputs.at(0).name, "y");
}

TEST(OnnxExport, EndsAsPredictDoesUnlessTheModelWasImported) {
  ModelSpec spec = make_model("mnist_mlp");
  const auto last_operation = [&] {
    return onnx::to_document(spec, {}).graph.nodes.back().op_type;
  };
  EXPECT_EQ(last_operation(), "Softmax");
  spec.recipe.objectives[0].loss.kind = op::LossKind::binary_cross_entropy;
  EXPECT_EQ(last_operation(), "Sigmoid");
  spec.model.is_imported = true;
  EXPECT_EQ(last_operation(), "Gemm");
  spec.recipe.objectives[0] = {.loss = {op::LossKind::squared_error}, .scaling = Scaling{2, 3}};
  EXPECT_EQ(last_operation(), "Add");
  const std::string recipe = onnx::to_document(spec, {}).metadata.at("enginebench.recipe");
  EXPECT_FALSE(recipe_from_json(Json::parse(recipe)).objectives.at(0).scaling);
}

}  // namespace
}  // namespace enginebench::test
