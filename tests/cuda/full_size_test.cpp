// A step of resnet50 at the benchmark's size is too much for the reference, so fp16 is checked
// against tf32.
#include <fmt/format.h>

#include <cmath>
#include <map>

#include "backends/reference/reference_backend.h"
#include "core/graph/op_traits.h"
#include "core/passes/fusion.h"
#include "models/step_graph.h"
#include "models/zoo/catalog.h"
#include "tests/cuda/gpu_fixture.h"
#include "tools/verify/case_runner.h"

namespace enginebench::test {
namespace {

constexpr int64_t kFullBatch = 256;

// Two runs cannot share their ReLU masks, so few units may be near zero: each channel is centred
// three deviations above or below it. A small gamma at the end of each block keeps depth from
// magnifying what rounding is left.
void condition_batch_norms(const Graph& graph, CaseData& data) {
  for (const Node& node : graph.nodes()) {
    if (!is_one_of<op::BatchNorm>(node.op)) continue;
    const bool ends_branch = std::ranges::any_of(graph.nodes(), [&](const Node& reader) {
      return computes(reader.op, "add") && reader.inputs[0] == node.outputs[0];
    });
    const float gamma = ends_branch ? 0.25F : 1;
    std::ranges::fill(data[node.inputs[4]], gamma);
    std::vector<float>& beta = data[node.inputs[3]];
    for (size_t c = 0; c < beta.size(); ++c) beta[c] = (c % 4 == 0 ? -3.0F : 3.0F) * gamma;
  }
}

struct StepNumbers {
  double loss = 0;
  std::map<std::string, std::vector<float>> gradients;  // by layer
};

Case resnet50_case(Precision precision, int64_t batch, int64_t side) {
  ModelSpec spec = make_model("resnet50", {ImageSize{side, side}});
  // Momentum's state after a step from zero is the gradient itself.
  spec.recipe.optimizer = {.kind = OptimizerKind::momentum};
  // The benchmark's scale, and at a smaller batch one that leaves as much to underflow.
  if (is_16_bit(precision))
    spec.recipe.loss_scaling.scale = 128 * static_cast<float>(batch) / kFullBatch;
  Case test{"resnet50", "", 1, build_step(spec, {Mode::train, batch, DType::u8}).graph,
            Case::Values::initial};
  test.classes = spec.model.output_width(0);
  return test;
}

StepNumbers numbers_of(const Case& test, const Backend& backend) {
  CaseData data = draw_data(test, 0);
  condition_batch_norms(test.graph, data);

  const auto results = CaseRunner(optimize(test.graph, backend), backend).run(data, 0);
  StepNumbers numbers{results[0].values[0], {}};
  constexpr std::string_view kPrefix = "optimizer.";
  for (const auto& [name, values] : results) {
    if (!name.starts_with(kPrefix)) continue;
    const std::string rest = name.substr(kPrefix.size());
    std::vector<float>& gradient = numbers.gradients[rest.substr(0, rest.find('.'))];
    gradient.insert(gradient.end(), values.begin(), values.end());
  }
  return numbers;
}

// Prints the worst of each measure, and returns the names of what is past its bound.
std::vector<std::string> mismatches(const StepNumbers& actual, const StepNumbers& expected) {
  struct Measure {
    const char* name;
    double bound;
    double worst = 0;
  };
  Measure loss{"loss", 1e-3};
  Measure distance{"a layer's gradient", 0.1};
  // Rounding points every way, whereas a wrong factor is all along the gradient.
  Measure along{"a layer's gradient, along itself", 0.01};
  std::vector<std::string> found;
  const auto note = [&](Measure& measure, const std::string& where, double error) {
    if (!(error <= measure.bound)) found.push_back(where);
    if (!(error <= measure.worst)) measure.worst = error;
  };

  note(loss, "loss", std::abs(actual.loss / expected.loss - 1));
  for (const auto& [layer, gradient] : expected.gradients) {
    const std::vector<float>& other = actual.gradients.at(layer);
    double squares = 0;
    double error_squares = 0;
    double products = 0;
    for (size_t i = 0; i < gradient.size(); ++i) {
      const double error = double{other[i]} - gradient[i];
      squares += double{gradient[i]} * gradient[i];
      error_squares += error * error;
      products += error * gradient[i];
    }
    note(distance, layer, std::sqrt(error_squares / squares));
    note(along, layer, std::abs(products / squares));
  }
  for (const Measure& each : {loss, distance, along})
    fmt::print("Off by {:.1e} of {:.0e} allowed: {}\n", each.worst, each.bound, each.name);
  return found;
}

class FullSize : public Gpu {};

TEST_F(FullSize, Resnet50InFp16AgreesWithTf32) {
  open_or_skip(Precision::tf32);
  if (IsSkipped() || HasFatalFailure()) return;
  const Case wide = resnet50_case(Precision::tf32, kFullBatch, 224);
  const MemoryNeed need = gpu->memory_need(optimize(wide.graph, *gpu));
  const int64_t bytes = need.state + need.workspace + need.executable;
  if (bytes > gpu->describe().gpu->usable_bytes)
    GTEST_SKIP() << "it needs " << (bytes >> 30) + 1 << " GiB of GPU memory";
  const StepNumbers expected = numbers_of(wide, *gpu);
  ASSERT_NO_FATAL_FAILURE(open_or_skip(Precision::fp16));
  const StepNumbers actual = numbers_of(resnet50_case(Precision::fp16, kFullBatch, 224), *gpu);
  EXPECT_THAT(mismatches(actual, expected), testing::IsEmpty());
}

// The same comparison, small enough for the reference backend and so for a host without a GPU.
TEST(ReducedSize, Resnet50InFp16AgreesWithTf32UnlessALayerIsOff) {
  const auto numbers_in = [](Precision precision) {
    return numbers_of(resnet50_case(precision, 8, 64), *make_reference_backend(precision));
  };
  const StepNumbers expected = numbers_in(Precision::tf32);
  StepNumbers actual = numbers_in(Precision::fp16);
  EXPECT_EQ(expected.gradients.size(), 107U);
  for (float& value : actual.gradients.at("conv_25")) value *= 1.02F;
  EXPECT_THAT(mismatches(actual, expected), testing::ElementsAre("conv_25"));
}

}  // namespace
}  // namespace enginebench::test
