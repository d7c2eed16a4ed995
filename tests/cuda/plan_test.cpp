#include <map>

#include "backends/cuda/libraries/convolution.h"
#include "core/graph/op_traits.h"
#include "models/step_graph.h"
#include "models/zoo/catalog.h"
#include "tests/cuda/absent_h100.h"
#include "tools/verify/cases.h"

namespace enginebench::cuda {
namespace {

class CudnnPlans : public AbsentH100 {
 protected:
  // Returns how many convolutions have been seen so far.
  size_t expect_plans(const Graph& graph) {
    for (const Node& node : graph.nodes()) {
      if (!is_one_of<op::Conv, op::ConvGradInput, op::ConvGradWeights>(node.op)) continue;
      Product product(graph, node, GetParam());
      const Direction used = product.direction;
      for (const Direction direction :
           {Direction::forward, Direction::grad_input, Direction::grad_weights}) {
        product.direction = direction;
        const auto [known, is_new] = seen_.try_emplace(product.describe());
        if (is_new) {
          // Such a run may use the fewest engines.
          const auto candidates =
              convolution_candidates(target, product, {.deterministic = true, .winograd = false});
          EXPECT_FALSE(candidates.empty()) << product.describe();
          known->second = !candidates.empty() && !candidates[0].is_slow;
        }
        // No step takes the gradient of an image, and we have a depthwise kernel of our own.
        EXPECT_TRUE(known->second || direction != used || product.is_depthwise())
            << "only a slow plan for the " << product.describe();
      }
    }
    return seen_.size() / 3;
  }

 private:
  std::map<std::string, bool> seen_;  // whether it has a fast plan
};

TEST_P(CudnnPlans, ForEveryConvolutionOfEveryModel) {
  size_t convolutions = 0;
  for (const std::string_view name : model_names()) {
    const ModelSpec spec = make_model(name);
    convolutions = expect_plans(build_step(spec, {Mode::train, spec.recipe.batch_size}).graph);
  }
  EXPECT_GT(convolutions, 140U);
  EXPECT_GT(expect_plans(build_step(make_model("resnet50"), {Mode::train, 256}).graph),
            convolutions);
}

TEST_P(CudnnPlans, ForTheOddShapesOfTheConformanceSuite) {
  size_t convolutions = 0;
  for (const Case& test : operation_cases(static_cast<int>(GetParam()), GetParam()))
    convolutions = expect_plans(test.graph);
  EXPECT_GT(convolutions, 140U);
}

INSTANTIATE_TEST_SUITE_P(In, CudnnPlans,
                         testing::Values(Precision::fp32, Precision::tf32, Precision::fp16,
                                         Precision::bf16),
                         name_of_precision);

}  // namespace
}  // namespace enginebench::cuda
