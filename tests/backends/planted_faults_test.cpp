// The conformance suite must catch what is planted here.
#include <gmock/gmock.h>

#include <set>

#include "backends/cpu/cpu_backend.h"
#include "backends/reference/reference_backend.h"
#include "core/graph/op_traits.h"
#include "tools/score/suite.h"
#include "tools/verify/conformance.h"

namespace enginebench {
namespace {

// A backend with a fault planted in each graph that it compiles.
class FaultyBackend final : public Backend {
 public:
  FaultyBackend(std::unique_ptr<Backend> inner, std::function<void(Graph&)> plant)
      : inner_(std::move(inner)), plant_(std::move(plant)) {}
  DeviceInfo describe() const override { return inner_->describe(); }
  bool supports(const Node& node) const override { return inner_->supports(node); }
  MemoryNeed memory_need(const Graph& graph) const override { return inner_->memory_need(graph); }
  std::unique_ptr<State> create_state(const std::vector<Variable>& variables) const override {
    return inner_->create_state(variables);
  }
  std::unique_ptr<Executable> compile(const Graph& graph, State& state) const override {
    Graph faulty = graph;
    plant_(faulty);
    return inner_->compile(faulty, state);
  }

 private:
  std::unique_ptr<Backend> inner_;
  std::function<void(Graph&)> plant_;
};

std::set<std::string> groups_that_catch(void (*plant)(Node&)) {
  const FaultyBackend faulty(make_reference_backend(),
                             [&](Graph& graph) { std::ranges::for_each(graph.nodes(), plant); });
  std::vector<Case> cases = operation_cases(1);
  cases.push_back(model_case("mnist_mlp", 1));
  std::set<std::string> groups;
  for (const Case& test : cases) {
    if (!groups.contains(test.group) && !check_case(test, faulty).passed())
      groups.insert(test.group);
  }
  return groups;
}

TEST(ConformanceSuite, CatchesPlantedFaults) {
  using testing::IsSupersetOf;
  EXPECT_THAT(groups_that_catch([](Node& node) {
                if (auto* grad = std::get_if<op::LossGrad>(&node.op)) grad->loss.weight *= 1.001F;
                if (auto* grad = std::get_if<op::ConvGradInput>(&node.op))
                  grad->window.width.pad_before = 0;
                if (auto* dropout = std::get_if<op::Dropout>(&node.op)) ++dropout->stream;
                if (auto* track = std::get_if<op::TrackMoments>(&node.op)) track->samples = 1;
                if (auto* grad = std::get_if<op::AveragePoolGrad>(&node.op))
                  grad->window.width.size += 1;
              }),
              IsSupersetOf({"cross_entropy", "squared_error", "mnist_mlp", "conv", "dropout",
                            "batch_norm", "average_pool"}));
  EXPECT_THAT(groups_that_catch([](Node& node) {
                if (auto* update = std::get_if<op::Update>(&node.op))
                  update->optimizer.adam_beta2 = 0.9991F;
              }),
              testing::ElementsAre("adam", "adamw", "transformer_step"));
}

TEST(ConformanceSuite, LeavesAFaultyDeviceWithoutAScore) {
  const auto cpu = [] { return make_cpu_backend({choose_isa({}), 1}); };
  // Two of the convolutions get each other's weights.
  const FaultyBackend faulty(cpu(), [](Graph& graph) {
    std::vector<Node*> convs;
    for (Node& node : graph.nodes()) {
      if (is_one_of<op::Conv>(node.op) && (node.name == "conv2d_4" || node.name == "conv2d_5"))
        convs.push_back(&node);
    }
    std::swap(convs.at(0)->inputs[1], convs.at(1)->inputs[1]);
  });
  for (const score::Part& part : score::kParts) {
    if (part.model != std::string_view("donkey_linear")) continue;
    EXPECT_TRUE(score::check_part(part, *cpu()).passed());
    EXPECT_FALSE(score::check_part(part, faulty).passed());
  }
}

// The 25th of 53 convolutions, with about as many layers above it as below.
constexpr const char* kDeepLayer = "conv_25";

void expect_to_find_one_percent(const Backend& faulty, const std::string& tensor) {
  const Verdict verdict =
      check_case(model_case("resnet50", 1, faulty.describe().precision, 40), faulty);
  EXPECT_FALSE(verdict.passed());
  EXPECT_EQ(verdict.worst_tensor, tensor);
  EXPECT_NEAR(verdict.error, 0.01, 0.001);
}

TEST(ConformanceSuite, CatchesOnePercentInADeepWeightGradientOnTheCpu) {
  const auto plant = [](Graph& graph) {
    const auto product = std::ranges::find_if(graph.nodes(), [](const Node& node) {
      return node.name == kDeepLayer && is_one_of<op::ConvGradWeights>(node.op);
    });

    const Value x = product->inputs[0];
    const Value scaled = product->inputs[0] = graph.add_value(graph.type(x));
    graph.nodes().insert(product, {"fault", op::Elementwise{"scale", 1.01F}, {x}, {scaled}});
  };
  expect_to_find_one_percent(FaultyBackend(make_cpu_backend({choose_isa({}), 2}), plant),
                             std::string(kDeepLayer) + " conv_grad_weights");
}

// It has the widest bounds.
TEST(ConformanceSuite, CatchesOnePercentInADeepInputGradientInBf16) {
  const auto plant = [](const Node& node, const std::function<std::span<float>(Value)>& tensor) {
    if (node.name != kDeepLayer || !is_one_of<op::ConvGradInput>(node.op)) return;
    for (float& value : tensor(node.outputs[0])) value = round_to(Precision::bf16, 1.01F * value);
  };
  expect_to_find_one_percent(*make_reference_backend(Precision::bf16, plant),
                             std::string(kDeepLayer) + " conv_grad_input");
}

// The reference takes over the device's masks, and must not take over a wrong one unseen.
TEST(ConformanceSuite, CatchesOneUnitThatIsWronglyInactive) {
  const auto plant = [](const Node& node, const std::function<std::span<float>(Value)>& tensor) {
    if (!computes(node.op, "relu")) return;
    *std::ranges::find_if(tensor(node.outputs[0]), [](float value) { return value > 0.01F; }) = 0;
  };
  const Verdict verdict =
      check_case(model_case("mnist_mlp", 1), *make_reference_backend(Precision::fp32, plant));
  EXPECT_FALSE(verdict.passed());
  EXPECT_EQ(verdict.worst_tensor, "dense_1 relu");
}

}  // namespace
}  // namespace enginebench
