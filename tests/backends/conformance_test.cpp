#include "tools/verify/conformance.h"

#include <gmock/gmock.h>

#include <set>

#include "backends/cpu/cpu_backend.h"
#include "core/graph/op_traits.h"
#include "core/passes/element_types.h"
#include "core/passes/fusion.h"
#include "models/zoo/catalog.h"

namespace enginebench {
namespace {

class CpuConformance : public testing::TestWithParam<std::tuple<Isa, ConvKernels>> {
 protected:
  void SetUp() override {
    if (std::ranges::count(usable_isas(), isa()) == 0)
      GTEST_SKIP() << "this CPU lacks " << name_of(isa());
    if (std::get<1>(GetParam()) == ConvKernels::onednn && is_onednn_too_old())
      GTEST_SKIP() << "this oneDNN is too old to be used";
  }
  static Isa isa() { return std::get<0>(GetParam()); }

  static void expect_all_pass(const std::vector<Case>& cases, int threads) {
    const auto backend = make_cpu_backend({isa(), threads, std::get<1>(GetParam())});
    for (const Case& test : cases) {
      const Verdict verdict = check_case(test, *backend);
      EXPECT_TRUE(verdict.passed())
          << test.group << " " << test.detail << " on " << threads
          << " threads: " << verdict.worst_tensor << " is off by " << verdict.error;
    }
  }
};

// Seven threads divide the work unevenly, and into more tasks than small shapes have.
TEST_P(CpuConformance, Operations) {
  for (const int threads : {1, 2, 7}) {
    expect_all_pass(operation_cases(100 * static_cast<int>(isa()) + threads), threads);
  }
}

TEST_P(CpuConformance, TrainingSteps) {
  for (const std::string_view model : model_names()) {
    if (is_small_model(std::string(model))) expect_all_pass({model_case(std::string(model), 1)}, 2);
  }
}

TEST(DeepModels, ATrainingStepAgreesWithTheReference) {
  const auto backend = make_cpu_backend({choose_isa({}), 2});
  for (const char* model : {"resnet50", "googlenet", "mobilenet_v3_large", "vit_small"}) {
    const Verdict verdict = check_case(model_case(model, 1), *backend);
    EXPECT_TRUE(verdict.passed()) << model << ": " << verdict.worst_tensor << " is off by "
                                  << verdict.error;
  }
}

std::string isa_name(const testing::TestParamInfo<CpuConformance::ParamType>& info) {
  return std::string(name_of(std::get<0>(info.param)));
}

using testing::Combine;
using testing::Values;
INSTANTIATE_TEST_SUITE_P(Direct, CpuConformance,
                         Combine(Values(Isa::generic, Isa::sse41, Isa::avx, Isa::avx2, Isa::avx512,
                                        Isa::neon, Isa::vsx),
                                 Values(ConvKernels::direct)),
                         isa_name);
INSTANTIATE_TEST_SUITE_P(Winograd, CpuConformance,
                         Combine(Values(Isa::generic, Isa::sse41, Isa::avx, Isa::avx2, Isa::avx512,
                                        Isa::neon, Isa::vsx),
                                 Values(ConvKernels::winograd)),
                         isa_name);
INSTANTIATE_TEST_SUITE_P(OneDnn, CpuConformance,
                         Combine(Values(Isa::sse41, Isa::avx, Isa::avx2, Isa::avx512),
                                 Values(ConvKernels::onednn)),
                         isa_name);

TEST(ConformanceSuite, CoversEveryOperationAndFusedFormOfTheModels) {
  const auto backend = make_cpu_backend({});
  std::set<size_t> operations;
  std::set<std::string> forms;
  for (const Case& test : operation_cases(1, Precision::fp16)) {
    const Graph typed = with_element_types(test.graph, Precision::fp16);
    for (const Node& node : typed.nodes()) operations.insert(node.op.index());
    const Graph fused = fuse(test.graph, *backend);
    for (const Node& node : fused.nodes()) {
      operations.insert(node.op.index());
      forms.insert(describe(node.op));
    }
  }
  EXPECT_EQ(operations.size(), std::variant_size_v<Op>);
  for (const std::string_view model : model_names()) {
    const Graph fused = fuse(model_case(std::string(model), 1).graph, *backend);
    for (const Node& node : fused.nodes()) {
      if (is_one_of<op::Chain>(node.op)) continue;  // one loop runs any links
      EXPECT_THAT(forms, testing::Contains(describe(node.op))) << model;
    }
  }
}

}  // namespace
}  // namespace enginebench
