// What the backend's interface promises beyond a single step's numbers.
#include <cmath>
#include <cstring>

#include "core/graph/layers.h"
#include "core/passes/fusion.h"
#include "core/training/training_step.h"
#include "tests/cuda/gpu_fixture.h"

namespace enginebench::test {
namespace {

using testing::Each;
using testing::ElementsAre;

// a, b -> a + b + b, of which the first sum is in the workspace
Graph sums(int64_t rows) {
  Graph graph;
  const Value a = graph.add_input({{rows, 3}});
  const Value b = graph.add_input({{rows, 3}});
  graph.add_output(
      elementwise(graph, "second", "add", {elementwise(graph, "first", "add", {a, b}), b}));
  return graph;
}

void fill(Executable& step, int input, float value) {
  const std::span<std::byte> bytes = step.input(input);
  std::fill_n(reinterpret_cast<float*>(bytes.data()), bytes.size() / sizeof value, value);
}

std::vector<float> result(Executable& step) {
  const std::span<const float> values = step.output(0);
  return {values.begin(), values.end()};
}

TEST_F(Gpu, InputsSetDuringARunBelongToTheNextAndTheOthersHold) {
  const auto state = gpu->create_state({});
  const auto step = gpu->compile(sums(100'000), *state);
  fill(*step, 0, 0);
  fill(*step, 1, 10);
  for (int round = 0; round < 4; ++round) {
    step->run({});
    fill(*step, 0, -1);
    step->send_inputs();
    fill(*step, 0, static_cast<float>(round + 1));
    if (round % 2 == 0) step->send_inputs();
    EXPECT_EQ(result(*step), std::vector<float>(300'000, static_cast<float>(20 + round)));
  }
}

TEST_F(Gpu, SelectedRowsAndHostInputsReplaceEachOther) {
  const std::vector<float> numbers{1, 1, 1, 2, 2, 2, 3, 3, 3};
  const auto bytes = std::as_bytes(std::span(numbers));
  const ExampleTable::Column column{12, Bytes(bytes)};
  const auto table =
      std::make_shared<const ExampleTable>(ExampleTable{3, DType::f32, {column, column}});
  const auto state = gpu->create_state({});
  const auto step = gpu->compile(sums(2), *state);

  fill(*step, 0, 100);
  ASSERT_TRUE(step->select_rows(table, std::vector<int64_t>{2, 0}));
  step->run({});
  ASSERT_TRUE(step->select_rows(table, std::vector<int64_t>{1, 1}));
  EXPECT_THAT(result(*step), ElementsAre(9, 9, 9, 3, 3, 3));
  fill(*step, 0, 100);
  step->run({});
  EXPECT_THAT(result(*step), Each(104));
}

TEST_F(Gpu, AnExecutableSurvivesTheWorkspaceGrowing) {
  const auto state = gpu->create_state({});
  const auto small = gpu->compile(sums(2), *state);
  fill(*small, 1, 1);
  small->run({});
  const auto large = gpu->compile(sums(1'000'000), *state);
  large->run({});
  fill(*small, 0, 5);
  small->run({});
  EXPECT_THAT(result(*small), Each(7));
}

TEST_F(Gpu, AHiddenLayerThatDivergesReachesTheLoss) {
  Graph graph;
  const Value hidden = dense(graph, "hidden", graph.add_input({{4, 8}}), 8, Activation::relu);
  const Value y = dense(graph, "last", hidden, 8, Activation::none);
  const Value loss =
      graph.apply("loss", op::Loss{op::LossKind::squared_error}, {y, graph.add_input({{4, 8}})});
  graph.add_output(add_training_step(graph, loss, {}));
  const auto state = gpu->create_state(graph.variables());
  const auto step = gpu->compile(fuse(graph, *gpu), *state);

  state->write("hidden.weight", std::vector<float>(64, NAN));
  step->run({});
  step->run({});
  EXPECT_TRUE(std::isnan(step->output(0)[0]));
  for (const Variable& variable : graph.variables())
    state->write(variable.name, std::vector<float>(variable.type.elements()));
  step->run({});
  EXPECT_EQ(step->output(0)[0], 0);
}

// With more chunks than a sum has blocks.
TEST_F(Gpu, OneOverflowAnywhereSkipsTheStep) {
  Graph graph;
  const Value scale = graph.add_variable({"scale", {}});
  const Value clean_steps = graph.add_variable({"clean_steps", {}});
  graph.add_output(
      graph.apply("adjust", op::AdjustLossScale{100},
                  {scale, clean_steps, graph.add_input({{1'100'001}}), graph.add_input({{7}})}));
  const auto state = gpu->create_state(graph.variables());
  const auto step = gpu->compile(graph, *state);
  state->write("scale", std::vector<float>{64});
  for (const auto& [input, element] : {std::pair{0, 0}, {0, 1'100'000}, {1, 6}}) {
    reinterpret_cast<float*>(step->input(input).data())[element] = -INFINITY;
    step->run({});
    EXPECT_EQ(step->output(0)[0], 0);
    fill(*step, input, 3e38F);
  }
  step->run({});
  EXPECT_EQ(step->output(0)[0], 1.0F / 8);
}

}  // namespace
}  // namespace enginebench::test
