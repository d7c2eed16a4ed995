#include <nlohmann/json.hpp>
#include <set>

#include "core/graph/op_traits.h"
#include "models/zoo/catalog.h"
#include "runtime/formats/model_json.h"
#include "runtime/formats/recipe_json.h"
#include "runtime/onnx/export/export.h"
#include "tests/support/errors.h"
#include "tests/support/operations.h"

// tools/peers/onnx_export.py checks the files against ONNX's checker and ONNX Runtime.
namespace enginebench::test {
namespace {

onnx::Document exported(const ModelSpec& spec) {
  return onnx::parse_document(serialize(onnx::to_document(spec, seeded_weights)), spec.model.name);
}

int64_t count_of(const onnx::GraphProto& graph, const std::string& op_type) {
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

TEST(OnnxExport, ConvolutionsFollowEachOtherWithoutTransposes) {
  for (const auto& [name, transposes] : std::map<std::string, int>{
           {"resnet18", 0}, {"efficientnet_b0", 0}, {"inception3", 1}, {"donkey_linear", 2}}) {
    const onnx::GraphProto graph = onnx::to_document(make_model(name), seeded_weights).graph;
    EXPECT_EQ(count_of(graph, "Transpose"), transposes) << name;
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
