#include <gmock/gmock.h>

#include <bit>
#include <cfloat>
#include <cmath>

#include "backends/cpu/openmp_scope.h"
#include "backends/cpu/program.h"
#include "core/error.h"
#include "core/graph/layers.h"
#include "core/passes/fusion.h"
#include "models/step_graph.h"
#include "models/zoo/catalog.h"
#include "tools/verify/case_runner.h"
#include "tools/verify/conformance.h"

namespace enginebench::cpu {
namespace {

CpuOptions in_bf16(Isa isa, int threads = 2) {
  return {.isa = isa, .threads = threads, .precision = Precision::bf16};
}

void expect_to_pass(const Case& test, const Backend& backend) {
  const Verdict verdict = check_case(test, backend);
  EXPECT_TRUE(verdict.passed()) << test.group << " " << test.detail << ": " << verdict.worst_tensor
                                << " is off by " << verdict.error;
}

class CpuInBf16 : public testing::TestWithParam<Isa> {
 protected:
  void SetUp() override {
    if (std::ranges::count(usable_isas(Precision::bf16), GetParam()) == 0)
      GTEST_SKIP() << "this CPU lacks " << name_of(GetParam());
  }
};

TEST_P(CpuInBf16, Operations) {
  const auto backend = make_cpu_backend(in_bf16(GetParam(), 3));
  for (const Case& test : operation_cases(static_cast<int>(GetParam()), Precision::bf16))
    expect_to_pass(test, *backend);
}

TEST_P(CpuInBf16, RoundsAsTheReferenceDoes) {
  std::vector<float> values{0.0F, -0.0F, INFINITY, -INFINITY, FLT_MAX, FLT_MIN, 1.0F};
  // Ties that go up and down, their neighbours, and a NaN that would carry into its sign.
  for (const uint32_t bits : {0x3F808000U, 0x3F818000U, 0x3F808001U, 0xBF817FFFU, 0x7FFFFFFFU})
    values.push_back(std::bit_cast<float>(bits));
  const Kernels kernels = Target(in_bf16(GetParam())).kernels;
  for (const float value : values) {
    constexpr int64_t kEveryWidth = 16 + 4 + 1;
    std::vector<float> row(kEveryWidth, value);
    std::vector<uint16_t> stored(kEveryWidth);
    kernels.bf16.convert(rows_at(row.data()), {stored.data(), 0, true}, 1, kEveryWidth);
    kernels.bf16.convert({stored.data(), 0, true}, rows_at(row.data()), 1, kEveryWidth);
    const float expected = round_to(Precision::bf16, value);
    for (const float each : row)
      EXPECT_TRUE(std::isnan(value) ? std::isnan(each) : each == expected) << value << " " << each;
  }
}

// In bf16, adding 1 to 256 would change nothing. The depth is odd, and takes several blocks.
TEST_P(CpuInBf16, KeepsALongSumInFp32) {
  constexpr int64_t kDepth = 6145;
  Graph graph;
  const Value x = graph.add_input({{7, kDepth}});
  graph.add_output(dense(graph, "dense", x, 70, Activation::none, {.bias = false}));
  CaseData data(graph.value_count());
  data[x].assign(7 * kDepth, 1);
  data[graph.variables()[0].value].assign(70 * kDepth, 1);
  const auto backend = make_cpu_backend(in_bf16(GetParam()));
  EXPECT_THAT(CaseRunner(optimize(graph, *backend), *backend).run(data, 0)[0].values,
              testing::Each(round_to(Precision::bf16, kDepth)));
}

INSTANTIATE_TEST_SUITE_P(Of, CpuInBf16,
                         testing::Values(Isa::generic, Isa::sse41, Isa::avx, Isa::avx2, Isa::avx512,
                                         Isa::avx512_bf16, Isa::amx, Isa::neon, Isa::vsx),
                         [](const auto& info) { return std::string(name_of(info.param)); });

TEST(Amx, RunsEveryDirectionOfWideLayers) {
  if (usable_isas(Precision::bf16).back() != Isa::amx) GTEST_SKIP() << "this CPU lacks amx";
  const CpuOptions options = in_bf16(Isa::amx);
  const Target target(options);
  for (const char* model : {"resnet18", "vit_small"}) {
    const Graph graph = for_lowering(
        optimize(build_step(make_model(model), {Mode::train, 2}).graph, *make_cpu_backend(options)),
        target);
    const OpenMpScope one_thread(1);
    const Program program = lower(graph, target);
    for (const OpTiming& node : program.timings) {
      const bool is_product = node.op.starts_with("conv") || node.op.starts_with("dense");
      if (!is_product || (node.layer.find("layer") == std::string::npos &&
                          node.layer.find("blocks") == std::string::npos))
        continue;
      EXPECT_THAT(node.kernel, testing::HasSubstr("amx")) << node.layer << " " << node.op;
    }
  }
}

TEST(DeepModels, ATrainingStepInBf16AgreesWithTheReference) {
  const auto backend = make_cpu_backend(in_bf16(choose_isa({}, Precision::bf16)));
  for (const char* model : {"donkey_linear", "resnet18", "mobilenet_v3_large"})
    expect_to_pass(model_case(model, 1, Precision::bf16), *backend);
}

TEST(Bf16, TakesLittleMoreThanHalfOfTheMemoryForActivations) {
  for (const char* model : {"resnet50_v1.5", "efficientnet_b0", "vit_small"}) {
    const Graph step = build_step(make_model(model), {Mode::train, 16}).graph;
    const auto workspace = [&](const CpuOptions& options) {
      const auto backend = make_cpu_backend(options);
      return static_cast<double>(backend->memory_need(optimize(step, *backend)).workspace);
    };
    EXPECT_LT(workspace(in_bf16(Isa::generic)) / workspace({.threads = 2}), 0.55) << model;
  }
}

TEST(Bf16, IsRefusedOnOneDnnWithoutItsInstructions) {
  const Isa isa = choose_isa({});
  CpuOptions options = in_bf16(isa);
  options.conv_kernels = ConvKernels::onednn;
  EXPECT_THAT([&] { make_cpu_backend(options); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("use --conv_kernels=")));
}

}  // namespace
}  // namespace enginebench::cpu
