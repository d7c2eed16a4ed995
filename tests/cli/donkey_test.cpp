#include <gmock/gmock.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "runtime/formats/safetensors.h"
#include "tests/support/images.h"
#include "tests/support/program.h"
#include "tests/support/skips.h"

namespace enginebench::test {
namespace {

using testing::HasSubstr;

class Donkey : public testing::Test {
 protected:
  Words train(const std::string& tub, const Words& more) const {
    return Words{"train", "--model=donkey_linear", "--tub", tub, "--save=" + saved} + more;
  }

  TemporaryFolder folder;
  std::string saved = folder.path("pilot.safetensors");
};

TEST_F(Donkey, ItLearnsToSteerStopsEarlyAndKeepsItsBestEpoch) {
  // With any gain counted, the last epoch cannot be the best.
  const Words flags =
      train(write_tub(folder, "tub", 300),
            {kFrameFlag, "--batch_size=16", "--crop=20", "--noshuffle", "--min_delta=0"});
  const Outcome outcome = run(flags + Words{"--json=-"});
  EXPECT_THAT(outcome.err,
              testing::AllOf(HasSubstr("(constant 0."), HasSubstr("% waiting for data"),
                             testing::Not(HasSubstr("no better than"))));
  const auto result = nlohmann::json::parse(outcome.out);
  const auto& epochs = result.at("epochs");
  const double best = epochs[result.at("best_epoch").get<int>() - 1].at("val_loss");
  EXPECT_LT(best, 0.2 * result.at("constant_val_loss").get<double>());
  for (const auto& epoch : epochs) EXPECT_GE(epoch.at("val_loss"), best);
  EXPECT_TRUE(result.at("stopped_early"));
  ASSERT_NE(epochs.back().at("val_loss"), best);

  // The last 60 are the validation set, and the checkpoint brings its crop.
  std::string held_out;
  for (int n = 240; n < 300; ++n) held_out += catalog_line(n);
  folder.write("tub/catalog_0.catalog", held_out);
  EXPECT_EQ(
      run_json({"eval", "--batch_size=16", "--checkpoint=" + saved, "--tub=" + folder.path("tub")})
          .at("loss"),
      best);
}

TEST_F(Donkey, AModelThatIsNoBetterThanAConstantGetsAWarning) {
  const Outcome outcome =
      run(train(write_tub(folder, "tub", 9), {kFrameFlag, "--epochs=1", "--init_learning_rate=0"}));
  EXPECT_EQ(outcome.exit_code, 0);
  EXPECT_THAT(outcome.err, HasSubstr("no better than always predicting the mean"));
}

TEST_F(Donkey, StreamingAndCachingGiveTheSameBits) {
  SKIP_IF_SANITIZED();
  const Words flags = train(write_tub(folder, "tub", 700, {120, 160}),
                            {"--epochs=2", "--batch_size=8", "--augmentations=blur,brightness"});
  const int64_t peak = run_json(flags).at("peak_memory_bytes");
  const std::string cached = read_file(saved);
  const int64_t limit = peak - (15 << 20);
  const auto streamed = run_json(flags + Words{"--memory_limit=" + std::to_string(limit)});
  EXPECT_LE(streamed.at("peak_memory_bytes"), limit);
  EXPECT_EQ(streamed.at("slice_size"), 8);
  EXPECT_TRUE(read_file(saved) == cached);
}

TEST_F(Donkey, ABatchThatDoesNotFitIsTakenInSlicesWithTheSameGradient) {
  SKIP_IF_SANITIZED();
  // Batches of 101 and 49, with dropout. Other rounding would flip some ReLUs, so the weights stay
  // as they are, and Winograd, whose form changes with the slice, is off.
  const Words flags =
      train(write_tub(folder, "tub", 150, {120, 160}),
            {"--epochs=1", "--batch_size=101", "--validation_split=0", "--optimizer=momentum",
             "--weight_decay=0.01", "--nowinograd", "--init_learning_rate=0"});
  const auto whole = run_json(flags);
  const std::vector<float> expected =
      SafetensorsFile(saved).read("optimizer.conv2d_2.weight.velocity");
  const auto sliced = run_json(flags + Words{"--memory_limit=90M"});
  EXPECT_LT(sliced.at("slice_size"), 49);
  EXPECT_LE(sliced.at("peak_memory_bytes"), 90 << 20);
  EXPECT_NEAR(sliced.at("epochs")[0].at("loss"), whole.at("epochs")[0].at("loss"), 1e-5);
  EXPECT_EQ(SafetensorsFile(saved).metadata().at("step"), "2");
  EXPECT_THAT(SafetensorsFile(saved).read("optimizer.conv2d_2.weight.velocity"),
              testing::Pointwise(testing::FloatNear(1e-6F), expected));
}

TEST_F(Donkey, AnImageThatVanishesDuringTheRunDoesNotEndIt) {
  SKIP_IF_SANITIZED();
  const Process process(
      command_line(train(write_tub(folder, "tub", 40),
                         {kFrameFlag, "--epochs=100000", "--patience=0", "--memory_limit=44M"})));
  process.wait_for_output("Epoch");
  std::filesystem::remove(folder.path("tub/images/7.jpg"));
  process.wait_for_output(" 60/");
  process.send(SIGINT);
  const Outcome outcome = process.finish();
  EXPECT_EQ(outcome.exit_code, 130);
  EXPECT_THAT(outcome.err, HasSubstr("skipped 1 record: missing image"));
}

TEST_F(Donkey, ExportWritesTheFileAndSaysHowToDriveIt) {
  run_json(train(write_tub(folder, "tub", 5), {"--model=donkey_categorical", "--epochs=1",
                                               "--crop=45", "--throttle_range=0.5"}));
  const Words flags{"export", "--checkpoint=" + saved};
  EXPECT_THAT(
      run(flags + Words{"--output=" + folder.path("my pilot.tflite")}).out,
      testing::AllOf(
          HasSubstr(
              "python manage.py drive --model 'models/my pilot.tflite' --type tflite_categorical"),
          HasSubstr("ROI_CROP_TOP = 45"), HasSubstr("MAX_THROTTLE_RANGE = 0.5")));
  const std::string file = read_file(folder.path("my pilot.tflite"));
  EXPECT_EQ(file.substr(4, 4), "TFL3");
  EXPECT_NE(file.find(bytes_of(SafetensorsFile(saved).read("dense_1.weight"))), std::string::npos);
  EXPECT_EQ(run(flags + Words{"--output=" + folder.path("pilot.h5")}).exit_code, 2);
  const std::string other = folder.path("mnist.safetensors");
  run_json({"--num_batches=1", "--save=" + other});
  EXPECT_THAT(
      run({"export", "--checkpoint=" + other, "--output=" + folder.path("pilot.tflite")}).err,
      HasSubstr("only donkey_linear"));
}

}  // namespace
}  // namespace enginebench::test
