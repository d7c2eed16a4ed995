// The table's values. Its gradients are checked against finite differences in gradients_test.cpp.
#include <gmock/gmock.h>

#include <cmath>
#include <map>

#include "backends/cpu/cpu_backend.h"
#include "backends/reference/reference_backend.h"
#include "core/graph/layers.h"
#include "tests/support/errors.h"
#include "tools/verify/case_runner.h"

namespace enginebench {
namespace {

// Every operand of the formula is `x`, and dy is too.
std::vector<float> computed(const Backend& backend, Function function, const std::vector<float>& x,
                            Formula formula = Formula::value) {
  Graph graph;
  const std::vector operands(function.input_places(formula).size(),
                             graph.add_input({{1, std::ssize(x)}}));
  graph.add_output(graph.apply("f", op::Elementwise{function, 0.25F, formula}, operands));
  return CaseRunner(graph, backend).run({x}, 0)[0].values;
}

TEST(Functions, HavePyTorchsValues) {
  const std::vector x{-3.5F, -1.0F, 0.5F, 2.0F, 7.0F};
  const std::map<std::string_view, std::vector<double>> expected = {
      {"exp", {0.030197383, 0.36787944, 1.6487213, 7.3890561, 1096.6332}},
      {"relu", {0, 0, 0.5, 2, 7}},
      {"relu6", {0, 0, 0.5, 2, 6}},
      {"leaky_relu", {-0.875, -0.25, 0.5, 2, 7}},
      {"tanh", {-0.9981779, -0.76159416, 0.46211716, 0.96402758, 0.99999834}},
      {"sigmoid", {0.029312231, 0.26894142, 0.62245933, 0.88079708, 0.99908895}},
      {"silu", {-0.10259281, -0.26894142, 0.31122967, 1.7615942, 6.9936226}},
      {"gelu", {-0.00081420178, -0.15865525, 0.34573123, 1.9544997, 7}},
      {"gelu_tanh", {-0.00061619766, -0.15880801, 0.34571401, 1.9545977, 7}},
      {"hard_sigmoid", {0, 0.33333333, 0.58333333, 0.83333333, 1}},
      {"hard_swish", {0, -0.33333333, 0.29166667, 1.6666667, 7}},
      {"softplus", {0.029750418, 0.31326169, 0.97407698, 2.126928, 7.0009115}},
      {"elu", {-0.24245065, -0.15803014, 0.5, 2, 7}},
      {"shift", {-3.25, -0.75, 0.75, 2.25, 7.25}},
      {"abs", {3.5, 1, 0.5, 2, 7}},
      {"erf", {-0.99999926, -0.84270079, 0.52049988, 0.99532227, 1}},
      {"floor", {-4, -1, 0, 2, 7}}};
  for (const auto& [name, values] : expected) {
    const std::vector<float> ours = computed(*make_reference_backend(), name, x);
    for (size_t i = 0; i < x.size(); ++i)
      EXPECT_NEAR(ours[i], values[i], 2e-7 * std::abs(values[i])) << name << " of " << x[i];
  }
}

// Conformance draws values near 1, and so does not reach these.
TEST(Functions, AgreeWithTheReferenceFarFromZeroOnEveryInstructionSet) {
  const std::vector x{-1e9F, -1e4F, -104.0F, -88.0F, -20.0F, -6.0F, -1e-6F, 0.0F,
                      1e-6F, 6.0F,  20.0F,   88.0F,  104.0F, 1e4F,  1e9F,   NAN};
  for (const Function& function : Function::all()) {
    for (const Formula formula : {Formula::value, Formula::gradient_of_a}) {
      const std::vector<float> expected = computed(*make_reference_backend(), function, x, formula);
      const bool compares = function.operand_count() == 2 && !function.has_gradient(1);
      EXPECT_TRUE(formula != Formula::value || compares || std::isnan(expected.back()))
          << function.name();
      for (const Isa isa : usable_isas()) {
        const std::vector<float> ours = computed(*make_cpu_backend({isa}), function, x, formula);
        for (size_t i = 0; i < x.size(); ++i) {
          const float allowed =
              std::isfinite(expected[i]) ? 1e-5F * std::abs(expected[i]) + 1e-7F : 0;
          EXPECT_THAT(ours[i], testing::NanSensitiveFloatNear(expected[i], allowed))
              << function.name() << " of " << x[i] << " with " << name_of(isa);
        }
      }
    }
  }
}

// Each value comes 40 times, so that it meets both the vectors and the loop after them.
TEST(Functions, AreExactForMasksAndWholePowers) {
  constexpr float kInf = INFINITY;
  const std::vector<std::tuple<const char*, float, float, float>> rows = {
      {"keep_where", -kInf, 0, 0}, {"keep_where", NAN, 0, 0},   {"keep_where", -kInf, 2, -kInf},
      {"keep_unless", kInf, 1, 0}, {"keep_unless", 3, 0, 3},    {"less", -kInf, -kInf, 0},
      {"less", -kInf, 0, 1},       {"equal", -kInf, -kInf, 1},  {"equal", NAN, NAN, 0},
      {"maximum", -kInf, -5, -5},  {"maximum", 1, NAN, NAN},    {"power", -3, 3, -27},
      {"power", 7, 2, 49},         {"power", 0, 0, 1},          {"power", -8, 0.5F, NAN},
      {"power", 2, -kInf, 0},      {"log", 0, 0, -kInf},        {"log", 1, 0, 0},
      {"log", kInf, 0, kInf},      {"softplus", kInf, 0, kInf}, {"softplus", -kInf, 0, 0},
      {"elu", -kInf, 0, -0.25F},   {"elu", kInf, 0, kInf},      {"erf", -kInf, 0, -1},
      {"abs", -kInf, 0, kInf},     {"floor", -kInf, 0, -kInf},  {"shift", -kInf, 0, -kInf},
      {"exp", -kInf, 0, 0}};
  for (const auto& [name, a, b, expected] : rows) {
    Graph graph;
    std::vector operands{graph.add_input({{1, 40}}), graph.add_input({{1, 40}})};
    operands.resize(Function(name).operand_count());
    graph.add_output(graph.apply("f", op::Elementwise{name, 0.25F}, operands));
    const CaseData data{std::vector(40, a), std::vector(40, b)};
    const auto is_expected = testing::Each(testing::NanSensitiveFloatNear(expected, 0));
    EXPECT_THAT(CaseRunner(graph, *make_reference_backend()).run(data, 0)[0].values, is_expected)
        << name;
    for (const Isa isa : usable_isas()) {
      EXPECT_THAT(CaseRunner(graph, *make_cpu_backend({isa})).run(data, 0)[0].values, is_expected)
          << name << " of " << a << " with " << name_of(isa);
    }
  }
}

TEST(Functions, BroadcastAsNumPyDoes) {
  Graph graph;
  const Value column = graph.add_input({{2, 1}});
  const Value row = graph.add_input({{3}});
  for (const char* name : {"add", "subtract", "multiply", "divide"})
    graph.add_output(elementwise(graph, name, name, {column, row}));
  const auto results = CaseRunner(graph, *make_reference_backend()).run({{8, 16}, {1, 2, 4}}, 0);
  EXPECT_THAT(results[0].values, testing::ElementsAre(9, 10, 12, 17, 18, 20));
  EXPECT_THAT(results[1].values, testing::ElementsAre(7, 6, 4, 15, 14, 12));
  EXPECT_THAT(results[2].values, testing::ElementsAre(8, 16, 32, 16, 32, 64));
  EXPECT_THAT(results[3].values, testing::ElementsAre(8, 4, 2, 16, 8, 4));
}

TEST(Functions, AnUnknownNameGetsTheNearest) {
  EXPECT_THAT([] { Function("sigmod"); }, test::fails_with("sigmoid"));
}

}  // namespace
}  // namespace enginebench
