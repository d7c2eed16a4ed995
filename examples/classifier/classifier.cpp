// Trains a small convolutional network on MNIST or Fashion-MNIST, saves it, and predicts with it.

#include <enginebench/enginebench.h>

#include <algorithm>
#include <cstdio>

int main(int argc, char** argv) try {
  using namespace enginebench;
  if (argc < 2) throw Error(ExitCode::bad_input, "usage: classifier DATA [auto|cpu|gpu]");
  const TrainerOptions options{.device = argc > 2 ? argv[2] : "auto", .batch_size = 64};

  Network net("classifier", {28, 28, 1});
  Network::Value x = net.conv2d("conv1", net.input(), 16, 5);
  x = net.max_pool(net.relu(net.batch_norm("norm1", x)), 2, 2);
  x = net.relu(net.conv2d("conv2", x, 32, 3, 2));
  x = net.dropout(net.tanh(net.dense("hidden", x, 64)), 0.1F);
  net.classify(net.dense("logits", x, 10));

  const Dataset train(net, argv[1], Dataset::Part::train);
  const Dataset test(net, argv[1], Dataset::Part::test);
  Trainer trainer(net, options);
  for (int epoch = 1; epoch <= 2; ++epoch) {
    const double loss = trainer.train_epoch(train);
    std::printf("epoch %d on the %s: loss %.4f, accuracy %.4f\n", epoch, trainer.device().c_str(),
                loss, trainer.evaluate(test).accuracy.value());
  }
  trainer.save("classifier.safetensors");

  Predictor predictor("classifier.safetensors", {.device = options.device});
  const std::vector<float> probabilities = predictor.predict(test);
  const auto best = std::max_element(probabilities.begin(), probabilities.begin() + 10);
  std::printf("the first test image is of class %td (%.2f)\n", best - probabilities.begin(), *best);
} catch (const enginebench::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return static_cast<int>(error.code());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
