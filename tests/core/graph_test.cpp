#include "core/graph/graph.h"

#include "core/graph/cost.h"
#include "core/graph/layers.h"
#include "core/training/training_step.h"
#include "tests/support/errors.h"

namespace enginebench {
namespace {

using test::fails_with;

TEST(Graph, InfersAConvolutionWithUnevenPaddingAndStrides) {
  Graph graph;
  const Window window{{3, 2, 0, 1}, {5, 1, 2, 2}};
  const Value y =
      conv2d(graph, "conv", graph.add_input({{2, 8, 7, 3}}), 6, window, Activation::relu);
  EXPECT_EQ(graph.shape(y), (Shape{2, 4, 7, 6}));
  EXPECT_EQ(multiply_accumulates(graph), 2 * 4 * 7 * 6 * 3 * 5 * 3);
}

TEST(Graph, AnErrorNamesTheLayerTheRuleAndTheShapes) {
  Graph graph;
  const Value a = graph.add_input({{2, 3}});
  const Value b = graph.add_input({{2, 4}});
  EXPECT_THAT(
      [&] {
        elementwise(graph, "sum", "add", {a, b});
      },
      fails_with("sum: add needs shapes that are equal, or 1, in each axis from the last; its "
                 "inputs are [2, 3] [2, 4]"));
  EXPECT_THAT([&] { graph.apply("head", op::Loss{}, {a, b}); }, fails_with("one integer label"));
  EXPECT_THAT([&] { graph.apply("layer", op::Dense{}, {a}); }, fails_with("takes 2 inputs"));
  EXPECT_THAT([&] { graph.add_input({{0, 3}}); }, fails_with("is empty"));
}

TEST(Graph, RefusesTwoLayersOfOneName) {
  Graph graph;
  const Value x = dense(graph, "layer", graph.add_input({{1, 2}}), 2, Activation::none);
  EXPECT_THAT([&] { dense(graph, "layer", x, 2, Activation::none); }, fails_with("layer.weight"));
}

TEST(Graph, TrainingNamesAParameterThatTheLossDoesNotUse) {
  Graph graph;
  const Value x = graph.add_input({{1, 2}});
  dense(graph, "stray", x, 2, Activation::none);
  const Value y = dense(graph, "used", x, 2, Activation::none);
  const Value loss = graph.apply("loss", op::Loss{op::LossKind::squared_error}, {y, x});
  EXPECT_THAT([&] { add_training_step(graph, loss, {}); },
              fails_with("stray.weight does not affect"));
}

}  // namespace
}  // namespace enginebench
