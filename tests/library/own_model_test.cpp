// A network from the library is a model like any other.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "enginebench/enginebench.h"
#include "runtime/formats/safetensors.h"
#include "tests/support/errors.h"
#include "tests/support/images.h"
#include "tests/support/program.h"

namespace enginebench::test {
namespace {

using testing::Each;
using testing::Ne;

Network gated_classifier() {
  Network net("gated", {28, 28, 1});
  Network::Value x =
      net.apply("silu", net.batch_norm("norm", net.conv2d("conv", net.input(), 4, 5, 4)));
  x = net.multiply(x, net.apply("hard_sigmoid", net.conv2d("gain", net.global_mean(x), 4, 1)));
  x = net.apply("gelu", net.dense("first", net.dropout(x, 0.1F), 6));
  x = net.dense("third", net.tanh(net.dense("second", x, 6)), 6);
  net.classify(net.dense("logits", x, 10),
               {"zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"});
  return net;
}

class OwnModel : public testing::Test {
 protected:
  // Returns the file that it saves.
  SafetensorsFile trained(const Network& network, int epochs, const std::string& name) const {
    Trainer trainer(
        network,
        {.device = "cpu", .batch_size = 8, .optimizer = "momentum", .weight_decay = 0.01F});
    while (trainer.epochs_done() < epochs) trainer.train_epoch(data);
    trainer.save(folder.path(name));
    return SafetensorsFile(folder.path(name));
  }

  TemporaryFolder folder;
  std::string digits = write_digits(folder, 21);
  Network net = gated_classifier();
  Dataset data{net, digits, Dataset::Part::train};
};

TEST_F(OwnModel, TheCommandEvaluatesAndPredictsFromTheCheckpointAlone) {
  const std::string path = trained(net, 2, "saved").path();
  Predictor predictor(path, {.device = "cpu"});
  EXPECT_EQ(predictor.network().class_names(), net.class_names());
  Trainer trainer(Network::load(path), {.device = "reference"});
  trainer.load_weights(path);
  const std::vector<float> expected = trainer.predict(data);
  EXPECT_THAT(predictor.predict(data), testing::Pointwise(testing::FloatNear(1e-6F), expected));

  const Words flags{"--checkpoint=" + path, "--data_dir=" + digits};
  const auto score = run_json(Words{"eval"} + flags);
  EXPECT_EQ(score.at("model"), "gated");
  EXPECT_NEAR(score.at("loss"), trainer.evaluate(data).loss, 1e-5);
  const auto rows = run_json(Words{"predict"} + flags);
  EXPECT_EQ(rows.at("classes"), net.class_names());
  EXPECT_NEAR(rows.at("predictions").at(20).at(9), expected.back(), 1e-6);
}

TEST_F(OwnModel, TheCommandResumesItBitForBit) {
  const std::string path = trained(net, 1, "short").path();
  run_json({"train", "--resume", "--save=" + path, "--data_dir=" + digits, "--epochs=3"});
  const SafetensorsFile resumed(path);
  const SafetensorsFile expected = trained(net, 3, "long");
  for (const auto& [name, entry] : expected.entries())
    EXPECT_EQ(resumed.read(name), expected.read(name)) << name;
}

TEST_F(OwnModel, FrozenLayersStayAsTheyWereAndHaveNoOptimizerState) {
  for (const char* layer : {"norm", "second"}) net.freeze(layer);
  const SafetensorsFile before = trained(net, 0, "before");
  const SafetensorsFile after = trained(Network::load(before.path()), 2, "after");
  for (const auto& [name, entry] : after.entries()) {
    const bool is_frozen =
        name.find("norm") != std::string::npos || name.find("second") != std::string::npos;
    EXPECT_EQ(after.read(name) == before.read(name), is_frozen) << name;
    EXPECT_FALSE(is_frozen && name.starts_with("optimizer")) << name;
  }
  EXPECT_THAT([&] { net.freeze("sekond"); }, fails_with("no layer called sekond"));
}

TEST_F(OwnModel, SharedWeightsAreOneTensorThatTakesBothGradients) {
  Network square("square", {1});
  const Network::Value w = square.parameter("w", {1}, 3);
  square.regress(square.multiply(square.multiply(square.input(), w), w));
  Trainer trainer(square, {.device = "cpu", .optimizer = "sgd", .init_learning_rate = 0.01});
  const Dataset one(square, std::vector{1.0F}, std::vector{8.0F});
  EXPECT_EQ(trainer.train_epoch(one), 1);
  // The slope of (w * w - 8)^2 at 3 is 12.
  EXPECT_FLOAT_EQ(trainer.predict(one)[0], 2.88F * 2.88F);

  net.share_weights("third", "second");
  const SafetensorsFile file = trained(net, 1, "shared");
  EXPECT_THAT(file.entries(), Each(testing::Key(Ne("third.weight"))));
  EXPECT_EQ(Predictor(file.path(), {.device = "cpu"}).predict(data).size(), 210U);
  EXPECT_THAT([&] { net.share_weights("first", "second"); }, fails_with("one kind and size"));
}

TEST_F(OwnModel, ParametersAreSharedByTheirValueAndNotByName) {
  Network gains("gains", {2});
  for (const char* name : {"a.gain", "b.gain"}) gains.parameter(name, {2}, 3);
  EXPECT_THAT([&] { gains.share_weights("b", "a"); }, fails_with("b.gain is a parameter"));
}

TEST_F(OwnModel, FrozenWeightsThatWereNeverLoadedGetAWarning) {
  const std::string path = trained(net, 0, "start").path();
  net.freeze("conv");
  for (const bool loads : {false, true}) {
    std::vector<std::string> notes;
    Trainer trainer(net,
                    {.device = "cpu", .on_note = [&](const auto& note) { notes.push_back(note); }});
    if (loads) trainer.load_weights(path);
    while (trainer.epochs_done() < 2) trainer.train_epoch(data);
    EXPECT_EQ(notes.size(), loads ? 0U : 1U);
  }
}

TEST_F(OwnModel, FineTuningKeepsTheClassesUnlessTheDataHasOthers) {
  const auto classes_after = [&](const std::string& start, const std::string& data_dir) {
    const std::string tuned = folder.path("tuned");
    run_json({"train", "--init_from=" + start, "--data_dir=" + data_dir, "--epochs=1",
              "--save=" + tuned});
    return Network::load(tuned).class_names();
  };
  EXPECT_EQ(classes_after(trained(net, 0, "digits").path(), digits), net.class_names());

  Network pets("pets", {4, 4, 3});
  pets.classify(pets.dense("logits", pets.input(), 2), {"dog", "cat"});
  Trainer(pets, {.device = "cpu"}).save(folder.path("pets"));
  for (const char* name : {"same/Cat", "same/dog", "other/rose", "other/cat"})
    folder.write(std::string(name) + "/1.png", png(plain_image({4, 4}, {1, 2, 3})));
  EXPECT_THAT(classes_after(folder.path("pets"), folder.path("same")),
              testing::ElementsAre("dog", "cat"));
  EXPECT_THAT(classes_after(folder.path("pets"), folder.path("other")),
              testing::ElementsAre("cat", "rose"));
}

TEST_F(OwnModel, ASweepTimesTheCheckpointsModel) {
  const auto sweep = run_json({"sweep", "--init_from=" + trained(net, 0, "start").path(),
                               "--device=cpu", "--num_batches=2", "--repeats=1"});
  EXPECT_EQ(sweep.at("rows").at(0).at("model"), "gated");
}

TEST_F(OwnModel, AFrozenPilotKeepsItsSettings) {
  const std::string path = folder.path("pilot");
  run_json({"--model=donkey_categorical", "--image_size=77x77", "--throttle_range=0.7", "--crop=9",
            "--batch_size=1", "--num_batches=1", "--save=" + path});
  const auto settings = [&](const Words& more) {
    return run_json(Words{"export", "--checkpoint=" + path, "--output=" + path + ".tflite"} + more)
        .at("car_settings");
  };
  const auto before = settings({});
  EXPECT_EQ(before.at(3), "MODEL_CATEGORICAL_MAX_THROTTLE_RANGE = 0.7");
  Network pilot = Network::load(path);
  pilot.freeze("conv2d_1");
  Trainer(pilot, {.device = "cpu"}).save(path);
  EXPECT_EQ(settings({}), before);
  EXPECT_EQ(settings({"--model=donkey_categorical"}), before);
}

TEST_F(OwnModel, ResumingRefusesAnotherGraphWithTheSameTensors) {
  const auto with = [](const char* function) {
    Network small("small", {784});
    small.classify(small.dense("b", small.apply(function, small.dense("a", small.input(), 3)), 10));
    return small;
  };
  Trainer(with("gelu"), {.device = "cpu"}).save(folder.path("saved"));
  EXPECT_THAT([&] { Trainer(with("silu"), {.device = "cpu"}).resume(folder.path("saved")); },
              fails_with("load_weights"));
}

}  // namespace
}  // namespace enginebench::test
