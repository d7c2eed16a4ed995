#include <gmock/gmock.h>

#include "backends/cpu/cpu_backend.h"
#include "core/graph/op_traits.h"
#include "core/passes/fusion.h"
#include "models/step_graph.h"
#include "models/zoo/catalog.h"

namespace enginebench {
namespace {

TEST(Freezing, ABackboneCostsNoGradientOptimizerStateOrKeptActivations) {
  const auto backend = make_cpu_backend({});
  ModelSpec spec = make_model("resnet50");
  spec.recipe.optimizer.kind = OptimizerKind::momentum;
  const auto step = [&](Mode mode) { return fuse(build_step(spec, {mode, 8}).graph, *backend); };
  const MemoryNeed whole = backend->memory_need(step(Mode::train));
  for (const Node& node : spec.model.graph.nodes()) {
    if (is_one_of<op::Conv, op::BatchNorm>(node.op)) spec.model.freeze(node.name);
  }

  const Graph graph = step(Mode::train);
  for (const Node& node : graph.nodes()) {
    EXPECT_FALSE((is_one_of<op::ConvGradInput, op::ConvGradWeights, op::DenseGradInput, op::Moments,
                            op::TrackMoments, op::BatchNormGrad>(node.op)))
        << node.name;
  }
  EXPECT_EQ(std::ranges::count(graph.variables(), Variable::Kind::optimizer_state, &Variable::kind),
            2);
  const MemoryNeed frozen = backend->memory_need(graph);
  EXPECT_LE(frozen.workspace, backend->memory_need(step(Mode::evaluate)).workspace * 101 / 100);
  EXPECT_LT(frozen.workspace, whole.workspace / 4);
}

}  // namespace
}  // namespace enginebench
