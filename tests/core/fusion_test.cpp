#include "core/passes/fusion.h"

#include <gmock/gmock.h>

#include "backends/cpu/cpu_backend.h"
#include "backends/reference/reference_backend.h"
#include "core/graph/layers.h"
#include "core/graph/op_traits.h"
#include "core/passes/inference.h"
#include "core/training/training_step.h"
#include "models/step_graph.h"
#include "models/zoo/catalog.h"
#include "tools/verify/conformance.h"

namespace enginebench {
namespace {

using testing::ElementsAre;

std::vector<std::string> fused_ops(const Graph& graph,
                                   const Backend& backend = *make_cpu_backend({})) {
  std::vector<std::string> names;
  const Graph fused = fuse(graph, backend);
  for (const Node& node : fused.nodes()) names.push_back(describe(node.op));
  return names;
}

TEST(Fusion, LeavesOneNodeForEachProductOfAnMlp) {
  const Graph graph =
      build_step(make_model("mnist_mlp", {.dropout = 0.5F}), {Mode::train, 4}).graph;
  EXPECT_THAT(fused_ops(graph),
              ElementsAre("dense+bias+relu+dropout", "dense+bias", "loss", "constant", "loss_grad",
                          "dense_grad_input+relu_grad", "dense_grad_weights+bias+update", "update",
                          "dense_grad_weights+bias+update", "update"));
}

TEST(Fusion, LeavesResnetNoLooseReluAndNoAddButTheLosses) {
  const auto ops = fused_ops(build_step(make_model("resnet50"), {Mode::train, 1}).graph);
  EXPECT_EQ(std::ranges::count(ops, "batch_norm+add+relu"), 16);
  EXPECT_EQ(std::ranges::count(ops, "batch_norm_grad+relu"), 32);
  EXPECT_EQ(std::ranges::count(ops, "relu"), 0);
  EXPECT_EQ(std::ranges::count(ops, "add"), 1);
}

TEST(Fusion, LeavesResnetsInferenceOnlyConvolutionsThatTakeInTheShortcuts) {
  const InferenceGraph folded(build_step(make_model("resnet50"), {Mode::predict, 1}).graph);
  const auto ops = fused_ops(folded.graph());
  EXPECT_EQ(std::ranges::count(ops, "conv+bias+add+relu"), 16);
  EXPECT_EQ(std::ranges::count(ops, "conv+bias+relu"), 33);
  EXPECT_EQ(std::ranges::count(ops, "conv+bias"), 4);
  EXPECT_EQ(ops.size(), 53U + 4) << "with two pools, the dense layer and softmax";
}

TEST(Fusion, RunsAChainOfFunctionsAsOnePassThatStoresOnlyItsResult) {
  Graph graph;
  const Value x = graph.add_input({{2, 3, 3, 5}});
  const Value gains = elementwise(graph, "gains", "sigmoid", {x});
  const Value y =
      elementwise(graph, "y", "multiply", {elementwise(graph, "gelu", "gelu", {x}), gains});
  graph.add_output(elementwise(graph, "y", "divide", {y, graph.add_input({{2, 1, 1, 5}})}));
  const Graph fused = fuse(graph, *make_cpu_backend({}));
  ASSERT_EQ(fused.nodes().size(), 1U);
  EXPECT_EQ(std::get<op::Chain>(fused.nodes()[0].op).links.size(), 4U);
  EXPECT_EQ(fused.nodes()[0].outputs, graph.outputs());
}

TEST(Fusion, MakesNothingThatTheBackendRefuses) {
  const Graph graph = build_step(make_model("donkey_linear"), {Mode::train, 1}).graph;
  EXPECT_THAT(fused_ops(graph, *make_reference_backend()),
              testing::Each(testing::Not(testing::HasSubstr("+"))));
}

TEST(Fusion, KeepsAValueThatIsAnOutputAndDropsOneThatIsUnused) {
  Graph graph;
  const Value y = dense(graph, "layer", graph.add_input({{2, 3}}), 4, Activation::none);
  graph.add_output(y);
  graph.add_output(elementwise(graph, "layer", "relu", {y}));
  graph.apply("unused", op::Softmax{}, {y});
  EXPECT_THAT(fused_ops(graph), ElementsAre("dense+bias", "relu"));
}

TEST(Fusion, UpdatesSharedWeightsOnlyAfterTheirLastUse) {
  Case test{"shared", ""};
  test.values = Case::Values::exact;
  Graph& graph = test.graph;
  const Value x = graph.add_input({{3, 5}});
  const Value weights = graph.add_variable({"w", {{5, 5}, DType::f32, Role::weights}});
  const Value bias = graph.add_variable({"b", {{5}}});
  Value y = dense(graph, "first", x, 5, Activation::relu);
  for (int use = 0; use < 2; ++use) {
    y = elementwise(graph, "shared", "add",
                    {graph.apply("shared", op::Dense{}, {y, weights}), bias});
  }
  const Value loss = graph.apply("loss", op::Loss{op::LossKind::squared_error}, {y, x});
  graph.add_output(add_training_step(graph, loss, {}));
  EXPECT_TRUE(check_case(test, *make_cpu_backend({})).passed());
}

TEST(Fusion, MergesTransposesAndReshapes) {
  const auto after_channels_first = [](const std::vector<Op>& ops) {
    Graph graph;
    Value x = graph.apply("first", op::Transpose{{0, 3, 1, 2}}, {graph.add_input({{2, 3, 4, 5}})});
    for (const Op& op : ops) x = graph.apply("next", op, {x});
    graph.add_output(graph.apply("last", op::Softmax{}, {x}));
    return fused_ops(graph);
  };
  const op::Transpose swap{{0, 2, 1}};
  EXPECT_THAT(after_channels_first({op::Transpose{{0, 2, 3, 1}}}), ElementsAre("softmax"));
  EXPECT_THAT(after_channels_first({op::Reshape{{60}}, op::Reshape{{5, 12}}, swap}),
              ElementsAre("reshape", "softmax"));
  EXPECT_THAT(after_channels_first(
                  {op::Reshape{{60}}, op::Reshape{{5, 3, 4}}, op::Transpose{{0, 3, 2, 1}}}),
              ElementsAre("transpose", "softmax"));
  EXPECT_THAT(after_channels_first({op::Reshape{{12, 5}}, swap}),
              ElementsAre("transpose", "reshape", "transpose", "softmax"));
}

TEST(Fusion, ABatchedProductReadsATransposeInPlace) {
  Graph graph;
  const Value x = graph.add_input({{2, 3, 5}});
  const Value turned = graph.apply("turn", op::Transpose{{0, 2, 1}}, {x});
  graph.add_output(graph.apply("product", op::MatMul{}, {x, turned}));
  const Graph fused = fuse(graph, *make_cpu_backend({}));
  ASSERT_EQ(fused.nodes().size(), 1U);
  EXPECT_TRUE(std::get<op::MatMul>(fused.nodes()[0].op).transposes_b);
}

}  // namespace
}  // namespace enginebench
