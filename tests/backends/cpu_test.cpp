#include <gmock/gmock.h>

#include <cfloat>
#include <cmath>
#include <cstring>
#include <set>

#include "backends/cpu/cpu_backend.h"
#include "core/graph/layers.h"
#include "core/passes/fusion.h"
#include "models/step_graph.h"
#include "models/zoo/catalog.h"
#include "tests/support/errors.h"
#include "tests/support/skips.h"
#include "tools/verify/case_runner.h"
#include "tools/verify/conformance.h"

namespace enginebench {
namespace {

std::unique_ptr<Backend> best_backend(ConvKernels kernels = ConvKernels::direct) {
  return make_cpu_backend({choose_isa({}), 2, kernels});
}

// Runs a graph whose inputs are all `x`, and whose variables are all 1.
std::vector<float> run_on(const Graph& graph, const Backend& backend, float x) {
  CaseData data(graph.value_count());
  for (const Value input : graph.inputs()) data[input].assign(graph.type(input).elements(), x);
  for (const Variable& variable : graph.variables()) {
    data[variable.value].assign(variable.type.elements(), 1);
  }
  return CaseRunner(fuse(graph, backend), backend).run(data, 0)[0].values;
}

TEST(CpuBackend, FlushesDenormalsOnEveryThreadAndRestoresTheCallersMode) {
  SKIP_UNLESS_FLUSHING_DENORMALS();
  Graph graph;
  const Value x = graph.add_input({{64, 30, 30, 16}});
  const Value weights = graph.add_variable({"w", {{16, 16, 1, 1}, DType::f32, Role::weights}});
  graph.add_output(graph.apply("conv", op::Conv{square_window(1, 1)}, {x, weights}));

  for (const ConvKernels kernels : {ConvKernels::direct, ConvKernels::onednn}) {
    if (kernels == ConvKernels::onednn && !can_use_onednn(choose_isa({}))) continue;
    EXPECT_THAT(run_on(graph, *best_backend(kernels), FLT_MIN), testing::Each(16 * FLT_MIN));
    EXPECT_THAT(run_on(graph, *best_backend(kernels), FLT_MIN / 2), testing::Each(0.0F));
    volatile float smallest = FLT_MIN;
    EXPECT_GT(smallest / 2, 0);
  }
}

TEST(CpuBackend, ANanReachesTheLossOnEveryInstructionSet) {
  Graph graph;
  Value y = dense(graph, "hidden", graph.add_input({{5, 9}}), 35, Activation::relu);
  y = dense(graph, "logits", y, 3, Activation::none);
  const Value probabilities = graph.apply("softmax", op::Softmax{}, {y});
  graph.add_output(
      graph.apply("loss", op::Loss{op::LossKind::squared_error}, {probabilities, probabilities}));
  for (const Isa isa : usable_isas()) {
    EXPECT_TRUE(std::isnan(run_on(graph, *make_cpu_backend({isa}), NAN)[0])) << name_of(isa);
  }
}

TEST(CpuBackend, AnExecutableSurvivesTheWorkspaceMovingForALargerOne) {
  const auto backend = best_backend();
  const auto graph_for = [](int64_t batch) {
    Graph graph;
    const Value x = graph.add_input({{batch, 100}});
    graph.add_output(elementwise(graph, "b", "add", {x, elementwise(graph, "a", "add", {x, x})}));
    return graph;
  };
  const auto state = backend->create_state({});
  const auto small = backend->compile(graph_for(1), *state);
  const std::vector<float> ones(100, 1);
  std::memcpy(small->input(0).data(), ones.data(), 400);
  small->run({});
  backend->compile(graph_for(50000), *state)->run({});
  small->run({});
  EXPECT_TRUE(std::ranges::all_of(small->output(0), [](float value) { return value == 3; }));
}

// Short enough for the emulated CPUs to run too.
TEST(CpuBackend, BlocksAgreeWithTheReference) {
  std::set<std::string> groups{"branches", "residual_step"};
  for (const Case& test : operation_cases(1)) {
    if (groups.erase(test.group) == 0) continue;
    EXPECT_TRUE(check_case(test, *best_backend()).passed()) << test.group;
  }
  EXPECT_TRUE(groups.empty());
}

TEST(CpuBackend, JoinsAndSplitsBranchesWithoutCopying) {
  const auto backend = best_backend();
  for (const char* model : {"googlenet", "inception3"}) {
    const Graph graph = fuse(build_step(make_model(model), {Mode::train, 1}).graph, *backend);
    const auto state = backend->create_state(graph.variables());
    std::vector<std::string> kernels;
    for (const OpTiming& timing : backend->compile(graph, *state)->timings()) {
      if (timing.op == "concat" || timing.op == "slice") kernels.push_back(timing.kernel);
    }
    EXPECT_GE(kernels.size(), 45U);
    EXPECT_THAT(kernels, testing::Each("in place"));
  }
}

TEST(CpuBackend, RefusesAGraphWhoseVariablesDifferFromTheStates) {
  const auto backend = best_backend();
  Graph graph;
  graph.add_output(dense(graph, "layer", graph.add_input({{1, 4}}), 6, Activation::none));
  Graph transposed;
  dense(transposed, "layer", transposed.add_input({{1, 6}}), 4, Activation::none);
  const auto state = backend->create_state(transposed.variables());
  EXPECT_THAT([&] { backend->compile(graph, *state); }, test::fails_with("[4, 6] in the state"));
}

}  // namespace
}  // namespace enginebench
