#include "runtime/verify/conformance.h"

#include "models/catalog.h"
#include "tests/cuda/gpu_fixture.h"

namespace enginebench::test {
namespace {

class GpuConformance : public Gpu, public testing::WithParamInterface<Precision> {
 protected:
  void SetUp() override { open_or_skip(GetParam()); }
  void expect_pass(const Case& test) const {
    const Verdict verdict = check_case(test, *gpu);
    EXPECT_TRUE(verdict.passed()) << test.group << " " << test.detail << ": "
                                  << verdict.worst_tensor << " is off by " << verdict.error;
  }
};

TEST_P(GpuConformance, Operations) {
  for (const Case& test : operation_cases(static_cast<int>(GetParam()), GetParam()))
    expect_pass(test);
}

TEST_P(GpuConformance, TrainingSteps) {
  for (const std::string_view model : model_names()) {
    if (is_small_model(std::string(model)))
      expect_pass(model_case(std::string(model), 1, GetParam()));
  }
}

INSTANTIATE_TEST_SUITE_P(In, GpuConformance,
                         testing::Values(Precision::fp32, Precision::tf32, Precision::fp16,
                                         Precision::bf16),
                         [](const auto& each) { return std::string(name_of(each.param)); });

TEST_F(Gpu, ADeepModelsTrainingStepAgreesWithTheReference) {
  for (const char* model : {"resnet50", "googlenet"}) {
    const Verdict verdict = check_case(model_case(model, 1), *gpu);
    EXPECT_TRUE(verdict.passed()) << model << ": " << verdict.worst_tensor << " is off by "
                                  << verdict.error;
  }
}

}  // namespace
}  // namespace enginebench::test
