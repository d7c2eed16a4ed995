#include <gmock/gmock.h>

#include "core/graph/cost.h"
#include "models/step_graph.h"
#include "models/zoo/catalog.h"

namespace enginebench {
namespace {

// As tf_cnn_benchmarks builds them.
struct Published {
  const char* name;
  int64_t side;
  int64_t batch;
  int64_t parameters;
  int64_t macs;
  int64_t tensors;
  double weight_decay_term;  // expected at initialisation
};

constexpr Published kPublished[] = {
    {"trivial", 227, 32, 4263877, 4258779, 6, 0.142},
    {"lenet", 28, 32, 2173353, 14034944, 8, 0.033},
    {"alexnet", 227, 512, 61842345, 838792896, 16, 0.295},
    {"vgg11", 224, 64, 132867433, 7609094144, 22, 0.324},
    {"vgg16", 224, 64, 138361641, 15470268416, 32, 0.354},
    {"vgg19", 224, 64, 143671337, 19632066560, 38, 0.379},
    {"googlenet", 224, 32, 6999577, 1582672896, 116, 0.161},
    {"inception3", 299, 32, 23819401, 5713218144, 190, 0.360},
    {"resnet50", 224, 64, 25559081, 3857975296, 161, 0.547},
    {"resnet101", 224, 32, 44551209, 7570196480, 314, 1.069},
    {"resnet152", 224, 32, 60194857, 11282417664, 467, 1.530},
    {"resnet50_v1.5", 224, 64, 25559081, 4089186304, 161, 0.547},
    {"resnet50_v2", 224, 64, 25536361, 3857975296, 138, 0.547},
    {"resnet101_v2", 224, 32, 44511081, 7570196480, 274, 1.069},
    {"resnet152_v2", 224, 32, 60139369, 11282417664, 410, 1.530},
};

TEST(ImageNetModels, HaveThePublishedSizesAndInitialisers) {
  constexpr double kVarianceAfterCut = 0.77374;
  for (const Published& published : kPublished) {
    SCOPED_TRACE(published.name);
    const ModelSpec spec = make_model(published.name);
    EXPECT_EQ(spec.model.input_shape(), (Shape{published.side, published.side, 3}));
    EXPECT_EQ(spec.recipe.batch_size, published.batch);
    const Graph graph = build_step(spec, {Mode::predict, 1}).graph;
    EXPECT_EQ(parameter_count(graph.variables()), published.parameters);
    EXPECT_EQ(multiply_accumulates(graph), published.macs);

    int64_t tensors = 0;
    double squares = 0;
    for (const Variable& variable : graph.variables()) {
      if (variable.kind != Variable::Kind::parameter) continue;
      ++tensors;
      const double sigma = variable.decays ? variable.initializer.scale : 0;
      squares += static_cast<double>(variable.type.elements()) * sigma * sigma * kVarianceAfterCut;
    }
    EXPECT_EQ(tensors, published.tensors);
    EXPECT_NEAR(spec.recipe.optimizer.weight_decay * squares / 2, published.weight_decay_term,
                0.0005);
  }
}

TEST(LearningRate, ResnetWarmsUpFromZeroThenFallsInTenths) {
  const Recipe recipe = make_model("resnet50").recipe;
  const auto at = [&](int64_t step) {
    return recipe.learning_rate.at(step, 64, recipe.dataset_size);
  };
  EXPECT_EQ(at(0), 0);
  EXPECT_DOUBLE_EQ(at(109), 0.032 * 109 / 100091);
  EXPECT_DOUBLE_EQ(at(100091), 0.032);
  EXPECT_DOUBLE_EQ(at(600546), 0.032);
  EXPECT_DOUBLE_EQ(at(600547), 0.0032);
  EXPECT_DOUBLE_EQ(at(2000000), 0.0000032);
}

TEST(LearningRate, DecaysInStairsDownToItsMinimum) {
  const LearningRate schedule{
      .initial = 8, .warmup_epochs = 1, .epochs_per_decay = 1.5, .decay_factor = 0.5, .minimum = 3};
  std::vector<double> rates(7);
  for (int step = 0; step < 7; ++step) rates[step] = schedule.at(step, 10, 20);
  EXPECT_THAT(rates, testing::ElementsAre(0, 4, 8, 4, 4, 4, 3));
}

}  // namespace
}  // namespace enginebench
