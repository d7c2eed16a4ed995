#include "core/graph/cost.h"
#include "models/step_graph.h"
#include "models/zoo/catalog.h"
#include "runtime/data/encoding.h"
#include "tests/support/errors.h"

namespace enginebench {
namespace {

using test::fails_with;

TEST(Models, OfKerasHaveThePublishedSizes) {
  const std::vector<std::tuple<std::string, int64_t, int64_t>> sizes = {
      {"mnist_mlp", 407050, 406528},
      {"boston_mlp", 5121, 4992},
      {"donkey_linear", 817028, 47802956},
      {"donkey_categorical", 268311, 40028862}};
  for (const auto& [name, parameters, macs] : sizes) {
    const Graph graph = build_step(make_model(name), {Mode::predict, 1}).graph;
    EXPECT_EQ(parameter_count(graph.variables()), parameters) << name;
    EXPECT_EQ(multiply_accumulates(graph), macs) << name;
  }
}

TEST(Models, OfTimmAndTransformersHaveTheirParameterCounts) {
  for (const auto& [name, parameters] :
       std::map<std::string, int64_t>{{"resnet18", 11689512},
                                      {"mobilenet_v3_large", 5483032},
                                      {"efficientnet_b0", 5288548},
                                      {"convnext_tiny", 28589128},
                                      {"vit_small", 22050664},
                                      {"vit_base", 86567656},
                                      {"bert_base", 109483778},
                                      {"gpt2", 124439808}})
    EXPECT_EQ(parameter_count(make_model(name).model.graph.variables()), parameters) << name;
}

TEST(LearningRate, RisesAndThenFallsAlongACosine) {
  const auto at = [](int64_t step) { return LearningRate::with_cosine(2).at(step, 1, 10, 100); };
  EXPECT_DOUBLE_EQ(at(0), 0.2);
  EXPECT_DOUBLE_EQ(at(10), 2);
  EXPECT_DOUBLE_EQ(at(40), 1.5);
  EXPECT_DOUBLE_EQ(at(100), 0);
}

TEST(Models, DonkeyDropsOutAfterSevenLayersInTrainingOnly) {
  const auto rates = [](Mode mode) {
    std::vector<float> found;
    const Graph graph = build_step(make_model("donkey_linear"), {mode, 1}).graph;
    for (const Node& node : graph.nodes()) {
      if (std::holds_alternative<op::Loss>(node.op)) break;
      if (const auto* dropout = std::get_if<op::Dropout>(&node.op)) found.push_back(dropout->rate);
    }
    return found;
  };
  EXPECT_EQ(rates(Mode::train), std::vector(7, 0.2F));
  EXPECT_TRUE(rates(Mode::evaluate).empty());
}

TEST(Models, ATooSmallImageNamesTheLayerAndTheSmallestThatFits) {
  EXPECT_THAT(
      [] {
        make_model("donkey_linear", {ImageSize{20, 76}});
      },
      fails_with("conv2d_3: a 5x5 kernel does not fit its 2x16 input; donkey_linear needs "
                 "images of at least 61x61"));
  EXPECT_THAT([] { make_model("donkey_categorical", {ImageSize{76, 99}}); }, fails_with("77x77"));
  EXPECT_EQ(make_model("donkey_linear", {ImageSize{61, 61}}).model.input_shape(),
            (Shape{61, 61, 3}));
  EXPECT_THAT([] { make_model("mnist_mlp", {ImageSize{32, 32}}); }, fails_with("no convolutions"));
}

TEST(Models, DonkeyBinsClampAndRoundTiesToEven) {
  const auto model = DataSpec::of(make_model("donkey_categorical", {.throttle_range = 5}));
  const auto bin = [&](size_t head, double label) {
    return bin_of(label, *model.heads[head].bins, model.heads[head].width);
  };
  EXPECT_EQ(bin(0, -3), 0);
  EXPECT_EQ(bin(0, 0), 7);
  EXPECT_EQ(bin(0, 1), 14);
  EXPECT_EQ(bin(1, -0.4), 0);
  EXPECT_EQ(bin(1, 0.375), 2);
  EXPECT_EQ(bin(1, 0.625), 2);
  EXPECT_EQ(bin(1, 5), 19);
}

}  // namespace
}  // namespace enginebench
