#include "tests/support/networks.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <array>
#include <random>

#include "tests/support/files.h"

namespace enginebench::test {
namespace {

constexpr int64_t kOutputs = 3;

class RandomLayers {
 public:
  explicit RandomLayers(uint64_t seed)
      : random_(seed), net_("random", {5 + draw(4), 5 + draw(4), 1 + draw(4)}) {}

  Network finish() {
    std::vector<Value> values{net_.input()};
    for (int64_t left = 3 + draw(7); left > 0; --left) values.push_back(same_size(values));
    Value x = values.back();
    if (draw(2) == 0) x = net_.conv2d(name(), x, 1 + draw(20), 1 + draw(3), 2, padding());
    if (draw(3) == 0) x = net_.max_pool(x, 2, 2, padding());
    if (draw(3) == 0) x = net_.global_mean(x);
    if (draw(2) == 0)
      x = net_.concat({net_.tanh(net_.dense(name(), x, 5)), net_.dense(name(), x, 2)});
    x = net_.dense(name(), x, kOutputs);
    if (draw(3) == 0) x = net_.add(x, net_.relu(x));
    net_.regress(x);
    return net_;
  }

 private:
  using Value = Network::Value;
  using enum Network::Padding;

  int64_t draw(int64_t bound) { return static_cast<int64_t>(random_() % bound); }
  std::string name() { return fmt::format("layer{}", ++layers_); }
  Network::Padding padding() { return draw(2) == 0 ? same : valid; }

  // It takes the last value, so that all lead to the output, and may take an earlier one too.
  Value same_size(const std::vector<Value>& values) {
    const Value x = values.back();
    const Value other = values[draw(std::ssize(values))];
    constexpr std::array kFunctions{"sigmoid",    "silu",  "gelu",      "gelu_tanh",
                                    "hard_swish", "relu6", "leaky_relu"};
    switch (draw(14)) {
      case 10:
      case 11:
        return net_.apply(kFunctions[draw(std::ssize(kFunctions))], x);
      case 12:
        return net_.multiply(
            x, net_.apply("sigmoid",
                          net_.global_mean(draw(2) == 0 ? x : convolved(other, net_.shape(x)[2]))));
      case 13:
        return net_.divide(net_.subtract(x, net_.parameter(name(), {net_.shape(x)[2]}, 0.1F)),
                           net_.apply("exp", net_.tanh(convolved(other, 1))));
      case 0:
        return net_.relu(x);
      case 1:
        return net_.tanh(x);
      case 2:
        return net_.batch_norm(name(), x, 0.9F, 1e-2F);
      case 3:
        return net_.dropout(x, 0.25F);
      case 4:
        return net_.max_pool(x, 3, 1, same);
      case 5:
        return net_.average_pool(x, 2, 1, same);
      case 6:
        return draw(2) == 0 ? net_.concat({x, other}) : net_.concat({other, x, other});
      case 7:
        return net_.add(
            x, net_.shape(x) == net_.shape(other) ? other : convolved(other, net_.shape(x)[2]));
      default:
        return convolved(x, draw(2) == 0 ? 16 : 1 + draw(20));
    }
  }

  Value convolved(Value x, int64_t filters) {
    return net_.conv2d(name(), x, filters, 1 + draw(3), 1, same);
  }

  std::mt19937_64 random_;
  Network net_;
  int layers_ = 0;
};

}  // namespace

std::vector<float> random_values(int64_t count) {
  std::mt19937 random(count);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random() % 200001) / 1e5F - 1;
  return values;
}

Network random_network(uint64_t seed) { return RandomLayers(seed).finish(); }

void expect_to_follow_the_reference(uint64_t seed, const std::string& device) {
  constexpr int64_t kExamples = 7;
  const Network net = random_network(seed);
  const Dataset data(net, random_values(kExamples * element_count(net.shape(net.input()))),
                     random_values(kExamples * kOutputs));
  const auto trained_on = [&](const std::string& where) {
    Trainer trainer(
        net, {.device = where, .batch_size = 4, .optimizer = "sgd", .init_learning_rate = 0.002});
    trainer.train_epoch(data);
    return trainer.predict(data);
  };
  EXPECT_THAT(trained_on(device),
              testing::Pointwise(testing::FloatNear(1e-4F), trained_on("reference")))
      << "seed " << seed;
}

}  // namespace enginebench::test
