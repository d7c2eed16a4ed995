#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "tests/support/errors.h"
#include "tests/support/networks.h"
#include "tests/support/program.h"

namespace enginebench::test {
namespace {

Network small_regression(int64_t hidden = 8, float dropout = 0.1F) {
  Network net("small", {2});
  const Network::Value x = net.dropout(net.tanh(net.dense("hidden", net.input(), hidden)), dropout);
  net.regress(net.dense("output", x, 1));
  return net;
}

class Library : public testing::Test {
 protected:
  Network net = small_regression();
  std::vector<float> x{0, 0, 0, 1, 1, 0, 1, 1};
  Dataset exclusive_or{net, x, std::vector<float>{0, 1, 1, 0}};
  TrainerOptions options{.device = "cpu", .batch_size = 3, .init_learning_rate = 0.02};
  TemporaryFolder folder;
};

TEST_F(Library, LearnsWhatNoLinearModelCan) {
  Trainer trainer(small_regression(8, 0), {.device = "cpu", .init_learning_rate = 0.02});
  while (trainer.epochs_done() < 400) trainer.train_epoch(exclusive_or);
  EXPECT_THAT(trainer.predict(Dataset(net, x)),
              testing::Pointwise(testing::FloatNear(0.01F), {0, 1, 1, 0}));
  EXPECT_EQ(trainer.evaluate(exclusive_or).accuracy, std::nullopt);
}

TEST_F(Library, RandomNetworksFollowTheReference) {
  for (uint64_t seed = 1; seed <= 150; ++seed) expect_to_follow_the_reference(seed, "cpu");
}

TEST_F(Library, ScoresTheCommandsCheckpointAsTheCommandDoes) {
  const std::string digits = write_digits(folder, 20);
  const std::string saved = folder.path("saved");
  run_json({"train", "--data_dir=" + digits, "--epochs=1", "--save=" + saved});
  const auto expected = run_json({"eval", "--data_dir=" + digits, "--checkpoint=" + saved});

  Network mlp("mlp", {784});
  mlp.classify(mlp.dense("dense_2", mlp.relu(mlp.dense("dense_1", mlp.input(), 512)), 10));
  Trainer trainer(mlp, options);
  trainer.load_weights(saved);
  const Evaluation score = trainer.evaluate(Dataset(mlp, digits, Dataset::Part::train));
  EXPECT_NEAR(score.loss, expected.at("loss"), 1e-5);
  EXPECT_EQ(score.accuracy, expected.at("accuracy").get<double>());
}

TEST_F(Library, ResumesBitForBit) {
  Trainer first(net, options);
  first.train_epoch(exclusive_or);
  first.save(folder.path("saved"));
  Trainer second(net, options);
  second.resume(folder.path("saved"));
  EXPECT_EQ(second.epochs_done(), 1);
  EXPECT_EQ(second.train_epoch(exclusive_or), first.train_epoch(exclusive_or));
  EXPECT_EQ(second.predict(exclusive_or), first.predict(exclusive_or));
}

TEST_F(Library, ResumingRefusesOtherOptionsOrData) {
  const std::string saved = folder.path("saved");
  Trainer first(net, options);
  first.train_epoch(exclusive_or);
  first.save(saved);
  const auto resuming = [&](auto change) {
    TrainerOptions changed = options;
    change(changed);
    return [=, this] { Trainer(net, changed).resume(saved); };
  };
  EXPECT_THAT(resuming([](auto& with) { with.batch_size = 2; }), fails_with("with batch_size 3"));
  EXPECT_THAT(resuming([](auto& with) { with.seed = 1; }), fails_with("load_weights"));
  EXPECT_THAT(resuming([](auto& with) { with.shuffle = false; }), fails_with("with shuffle true"));

  const Dataset other(net, std::vector<float>(8), std::vector<float>{0, 1, 1, 0});
  Trainer second(net, options);
  second.resume(saved);
  EXPECT_THAT([&] { second.train_epoch(other); }, fails_with("other data"));
  // A run that goes from set to set may go on with any.
  first.train_epoch(other);
  first.save(saved);
  second.resume(saved);
  second.train_epoch(other);
  EXPECT_EQ(second.epochs_done(), 3);
}

TEST_F(Library, SavingKeepsAnotherRunsFile) {
  const std::string path = folder.write("saved", "another run's");
  std::vector<std::string> notes;
  options.on_note = [&](const std::string& note) { notes.push_back(note); };
  const Trainer trainer(net, options);
  trainer.save(path);
  trainer.save(path);
  EXPECT_THAT(notes, testing::ElementsAre(testing::HasSubstr("saved.old-1")));
  EXPECT_EQ(read_file(path + ".old-1"), "another run's");
}

TEST_F(Library, AFailedLoadChangesNothing) {
  Network other("other", {2});
  other.regress(other.dense("output", other.dense("hidden", other.input(), 8), 2));
  Trainer(other, {.device = "cpu", .seed = 5}).save(folder.path("other"));
  Trainer trainer(net, options);
  const std::vector<float> before = trainer.predict(exclusive_or);
  EXPECT_THAT([&] { trainer.load_weights(folder.path("other")); }, fails_with("output.weight"));
  EXPECT_EQ(trainer.predict(exclusive_or), before);
}

TEST_F(Library, RefusesALayerThatDoesNotFit) {
  Network image("image", {4, 4, 1});
  const Network::Value in = image.input();
  const Network::Value flat = image.dense("flat", in, 3);
  EXPECT_THAT([&] { image.conv2d("wide", in, 1, 5); }, fails_with("wide"));
  EXPECT_THAT([&] { image.conv2d("conv", flat, 1, 1); }, fails_with("it takes images"));
  EXPECT_THAT([&] { image.max_pool(in, 2, 0); }, fails_with("the stride must be from 1"));
  EXPECT_THAT([&] { image.add(in, flat); }, fails_with("add#2"));
  EXPECT_THAT([&] { image.concat({}); }, fails_with("concat#2"));
  EXPECT_THAT([&] { image.concat({in, flat}); }, fails_with("concat#2"));
  EXPECT_THAT([&] { image.dropout(in, NAN); }, fails_with("dropout#2"));
  EXPECT_THAT([&] { image.dense("flat", in, 3); }, fails_with("two layers are called flat"));
  EXPECT_THAT([&] { image.relu(net.input()); }, fails_with("from another network"));
  EXPECT_THAT([&] { image.classify(in); }, fails_with("end with a dense layer"));
  EXPECT_THAT([&] { const Trainer trainer(image); }, fails_with("has no output"));
  image.classify(image.dense("logits", in, 2));
  EXPECT_THAT([&] { const Trainer trainer(image); },
              fails_with("flat does not lead to the output"));
}

TEST_F(Library, RefusesDataAndOptionsThatDoNotFit) {
  const auto data = [&](std::vector<float> x, std::vector<float> y) {
    return [this, x = std::move(x), y = std::move(y)] { const Dataset unused(net, x, y); };
  };
  EXPECT_THAT(data({1, 2, 3}, {}), fails_with("whole examples"));
  EXPECT_THAT(data({1, 2}, {1, 2}), fails_with("y has 2 values"));
  EXPECT_THAT(data({1, NAN}, {1}), fails_with("finite"));
  EXPECT_THAT([&] { Trainer(net, options).train_epoch(Dataset(net, x)); }, fails_with("no labels"));

  const auto start = [&](const TrainerOptions& with) {
    return [this, with] { const Trainer unused(net, with); };
  };
  EXPECT_THAT(start({.device = "gpo"}), fails_with("did you mean gpu"));
  EXPECT_THAT(start({.batch_size = 0}), fails_with("batch_size"));
  EXPECT_THAT(start({.device = "gpu"}), fails_with("no GPU is usable", ExitCode::unavailable));
  EXPECT_THAT([&] { const Trainer unused(small_regression(INT32_MAX), {.batch_size = INT32_MAX}); },
              testing::Throws<Error>());
}

TEST_F(Library, SaysWhyItChoseTheCpu) {
  std::string notes;
  EXPECT_EQ(Trainer(net, {.on_note = [&](const std::string& note) { notes += note; }}).device(),
            "cpu");
  EXPECT_THAT(notes, testing::HasSubstr("GPU"));
}

}  // namespace
}  // namespace enginebench::test
