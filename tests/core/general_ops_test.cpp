// What conformance cannot show, as it holds the other backends to the reference.
#include <gmock/gmock.h>

#include <cfloat>
#include <cmath>

#include "backends/cpu/cpu_backend.h"
#include "backends/reference/reference_backend.h"
#include "core/graph/layers.h"
#include "core/passes/element_types.h"
#include "core/training/gradients.h"
#include "tests/support/errors.h"
#include "tools/verify/case_runner.h"

namespace enginebench {
namespace {

using testing::FloatNear;
using testing::Pointwise;

void expect_output(const Graph& graph, const CaseData& data, const std::vector<float>& expected) {
  for (const auto& backend : {make_reference_backend(), make_cpu_backend({})}) {
    EXPECT_THAT(CaseRunner(graph, *backend).run(data, 0)[0].values,
                Pointwise(FloatNear(1e-6F), expected))
        << backend->describe().device;
  }
}

std::vector<float> output_in(Precision precision, const Graph& graph, const CaseData& data) {
  const Graph typed = with_element_types(graph, precision);
  return CaseRunner(typed, *make_reference_backend(precision)).run(data, 0)[0].values;
}

TEST(Gather, SumsItsWeightedTapsAndSkipsMinusOne) {
  Graph graph;
  const op::Gather op{1, 2, {2, 1, -1, -1, 1, -1}, {0.5F, 2, 3, 3, -1, NAN}};
  graph.add_output(graph.apply("gather", op, {graph.add_input({{1, 3, 2}})}));
  expect_output(graph, {{NAN, NAN, 1, 2, 10, 20}}, {7, 14, 0, 0, -1, -2});
}

TEST(Gather, RefusesTablesThatDoNotFit) {
  const auto adding = [](const op::Gather& op) {
    return [op] {
      Graph graph;
      graph.apply("gather", op, {graph.add_input({{2, 3}})});
    };
  };
  EXPECT_THAT(adding({0, 1, {0}}), test::fails_with("axes but the first"));
  EXPECT_THAT(adding({1, 1, {3}}), test::fails_with("within its axis"));
  EXPECT_THAT(adding({1, 2, {0, 1, 2}}), test::fails_with("an index for each tap"));
  EXPECT_THAT(adding({1, 1, {0, 1}, {1}}), test::fails_with("as many weights"));
}

TEST(ToInteger, TruncatesAnyFloat) {
  Graph graph;
  const Value whole = graph.apply("ids", op::ToInteger{}, {graph.add_input({{1, 5}})});
  graph.add_output(graph.apply("ids", op::ToFloat{}, {whole}));
  expect_output(graph, {{2.9F, -2.9F, NAN, 1e20F, -INFINITY}}, {2, -2, 0, 0x1p31F, -0x1p31F});
}

TEST(Gradients, AreZeroForAWeightThatActsOnlyThroughAComparison) {
  Graph graph;
  const Value x = graph.add_input({{1, 2}});
  const Value threshold = graph.add_variable({"threshold", {{2}}});
  const Value y = elementwise(graph, "y", "less", {x, threshold});
  graph.add_output(add_gradients(graph, y, x, {threshold})[0]);
  expect_output(graph, {{1, 4}, {2, 3}}, {0, 0});
}

TEST(Softmax, TakesMaskedRows) {
  Graph graph;
  graph.add_output(graph.apply("softmax", op::Softmax{}, {graph.add_input({{3, 2}})}));
  expect_output(graph, {{-INFINITY, 3, 3, -FLT_MAX, -FLT_MAX, -FLT_MAX}}, {0, 1, 1, 0, 0.5F, 0.5F});
}

TEST(BinaryCrossEntropy, HasPyTorchsValue) {
  Graph graph;
  const std::vector operands{graph.add_input({{2, 2}}), graph.add_input({{2, 2}})};
  graph.add_output(graph.apply("loss", op::Loss{op::LossKind::binary_cross_entropy}, operands));
  expect_output(graph, {{0, 2, -1, 1000}, {1, 0.25F, 0, 1}}, {0.65833422F});
}

TEST(ElementTypes, KeepWhatIsCountedFromIntegersExact) {
  Graph graph;
  const Value counts = graph.apply("sum", op::ToFloat{}, {graph.add_input({{1, 2}, DType::i32})});
  graph.add_output(graph.apply("sum", op::Gather{1, 2, {0, -1, 0, 1}}, {counts}));
  EXPECT_THAT(output_in(Precision::bf16, graph, {{3001, 2}}), testing::ElementsAre(3001, 3003));
}

TEST(ElementTypes, KeepIdsThatComeAsFloatsExact) {
  Graph graph;
  const Value column = graph.apply("ids", op::Slice{1, 1}, {graph.add_input({{1, 2}})});
  graph.add_output(
      graph.apply("ids", op::ToFloat{}, {graph.apply("ids", op::ToInteger{}, {column})}));
  EXPECT_THAT(output_in(Precision::bf16, graph, {{0.5F, 3001}}), testing::ElementsAre(3001));
}

TEST(ElementTypes, LetARowOfScoresBeAllMasked) {
  Graph graph;
  const Value x = graph.add_input({{1, 2}});
  const Value hidden = graph.apply("mask", op::ToFloat{}, {graph.add_input({{1, 2}, DType::i32})});
  const Value mask = graph.apply("mask", op::Elementwise{"scale", -FLT_MAX}, {hidden});
  const Value scores =
      elementwise(graph, "scores", "add", {elementwise(graph, "scores", "tanh", {x}), mask});
  graph.add_output(graph.apply("softmax", op::Softmax{}, {scores}));
  EXPECT_THAT(output_in(Precision::fp16, graph, {{1, 2}, {1, 1}}), testing::Each(0.5F));
}

}  // namespace
}  // namespace enginebench
