#include "runtime/verify/conformance.h"

#include "core/gradients.h"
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

// The libraries take other engines at the sizes of a benchmark, among them Winograd's and FFTs,
// whose error in fp32 is ten times a direct sum's.
TEST_P(GpuConformance, LargeProducts) {
  const auto expect_product = [&](const Op& product, const Shape& x_shape,
                                  const Shape& weight_shape) {
    Case test{"large", to_string(x_shape)};
    Graph& graph = test.graph;
    const Value x = graph.add_input({x_shape});
    const Value weights = graph.add_variable({"w", {weight_shape, DType::f32, Role::weights}});
    const Value y = graph.apply("large", product, {x, weights});
    for (const Value gradient :
         add_gradients(graph, y, graph.add_input(graph.type(y)), {x, weights}))
      graph.add_output(gradient);
    graph.add_output(y);
    const Verdict verdict = check_case(test, *gpu);
    EXPECT_LE(verdict.error, std::max(verdict.tolerance, 1e-4))
        << test.detail << ": " << verdict.worst_tensor;
  };
  expect_product(op::Conv{{{3, 1, 1, 1}, {3, 1, 1, 1}}}, {10, 28, 28, 64}, {64, 64, 3, 3});
  expect_product(op::Conv{{{7, 2, 3, 3}, {7, 2, 3, 3}}}, {10, 112, 112, 3}, {64, 3, 7, 7});
  expect_product(op::Dense{}, {32, 4099}, {1001, 4099});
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
