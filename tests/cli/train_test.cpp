#include <gmock/gmock.h>

#include <cmath>
#include <csignal>
#include <nlohmann/json.hpp>

#include "backends/cpu/cpu_backend.h"
#include "runtime/formats/safetensors.h"
#include "tests/support/program.h"
#include "tests/support/skips.h"

namespace enginebench::test {
namespace {

class Train : public testing::Test {
 protected:
  Array predictions(const std::string& data) const {
    const std::string path = folder.path("y.npy");
    run_json({"predict", "--checkpoint=" + saved, "--data_dir=" + data, "--output=" + path});
    return read_npy(*open_plain_or_gzip(path), MemoryBudget());
  }
  std::string write_drive() const {
    std::vector<float> y;
    for (const uint8_t byte : random_bytes(2 * 23)) y.push_back(static_cast<float>(byte) / 255);
    return folder.write_npz("drive.npz",
                            {{"x", npy("|u1", {23, 80, 91, 3}, random_bytes(23 * 80 * 91 * 3))},
                             {"y", npy("<f4", {23, 2}, y)}});
  }

  TemporaryFolder folder;
  std::string saved = folder.path("model.safetensors");
};

TEST_F(Train, FashionMnistReachesItsAccuracyAndEvalAndPredictAgree) {
  const std::string data = kFashionMnist;
  const auto result = run_json({"train", "--data_dir=" + data, "--epochs=15", "--save=" + saved});
  EXPECT_EQ(result.at("train_examples"), 60000);
  EXPECT_EQ(result.at("validation_examples"), 10000);
  const auto& epochs = result.at("epochs");
  ASSERT_EQ(epochs.size(), 15U);
  EXPECT_NEAR(epochs[0].at("loss"), 0.562, 0.02);  // Keras's
  EXPECT_NEAR(epochs[1].at("loss"), 0.386, 0.02);
  const double accuracy = epochs[14].at("val_accuracy");
  EXPECT_GE(accuracy, 0.87);

  const auto score = run_json({"eval", "--checkpoint=" + saved, "--data_dir=" + data});
  EXPECT_EQ(score.at("examples"), 10000);
  EXPECT_EQ(score.at("accuracy"), accuracy);
  EXPECT_EQ(score.at("loss"), epochs[14].at("val_loss"));

  const Array rows = predictions(data);
  ASSERT_EQ(rows.shape, (Shape{10000, 10}));
  std::string labels(8 + 10000, '\0');
  open_plain_or_gzip(data + "/t10k-labels-idx1-ubyte.gz")
      ->read(std::as_writable_bytes(std::span(labels)));
  double hits = 0;
  for (int64_t n = 0; n < 10000; ++n) {
    int64_t best = 0;
    for (int64_t i = 0; i < 10; ++i) best = rows[n * 10 + i] > rows[n * 10 + best] ? i : best;
    hits += best == labels[8 + n] ? 1 : 0;
  }
  EXPECT_DOUBLE_EQ(hits / 10000, accuracy);
}

TEST_F(Train, TheSameSeedAndThreadCountGiveTheSameBits) {
  const std::string data = write_drive();
  for (const std::string kernels : {"direct", "onednn", "winograd"}) {
    if (kernels == "onednn" && !can_use_onednn(choose_isa({}))) continue;
    const auto weights = [&](const std::string& seed) {
      run_json({"train", "--model=donkey_linear", "--image_size=80x91", "--data_dir=" + data,
                "--epochs=2", "--batch_size=8", "--threads=3", "--conv_kernels=" + kernels,
                "--seed=" + seed, "--save=" + saved});
      return SafetensorsFile(saved).read("conv2d_1.weight");
    };
    const std::vector<float> first = weights("5");
    const std::string file = read_file(saved);
    EXPECT_NE(weights("6"), first);
    for (int repeat = 0; repeat < 3; ++repeat) {
      weights("5");
      EXPECT_TRUE(read_file(saved) == file) << kernels;
    }
  }
}

TEST_F(Train, TheLastShortBatchIsTrainedOnAndWeighedByItsSize) {
  const std::string data = "--data_dir=" + write_digits(folder, 21);
  const auto result =
      run_json({"train", data, "--batch_size=10", "--epochs=2", "--validation_split=0",
                "--init_learning_rate=0", "--save=" + saved});
  EXPECT_EQ(SafetensorsFile(saved).metadata().at("step"), "6");
  EXPECT_NEAR(result.at("epochs")[0].at("loss"),
              run_json({"eval", data, "--checkpoint=" + saved}).at("loss"), 1e-5);
  EXPECT_TRUE(result.at("epochs")[0].at("val_loss").is_null());
}

TEST_F(Train, TheCpuFollowsTheReferenceWithDropoutAndFromAFile) {
  const std::string data = "--data_dir=" + write_digits(folder, 50);
  run_json({"train", data, "--epochs=1", "--seed=9", "--save=" + saved});
  const auto loss_on = [&](const std::string& device, const std::string& start) -> double {
    return run_json({"train", data, "--epochs=2", "--batch_size=16", "--dropout=0.3",
                     "--optimizer=momentum", "--weight_decay=0.001", "--device=" + device, start})
        .at("epochs")[1]
        .at("loss");
  };
  const double expected = loss_on("reference", "--init_from=" + saved);
  EXPECT_NEAR(loss_on("cpu", "--init_from=" + saved), expected, 1e-4);
  EXPECT_GT(std::abs(loss_on("cpu", "--shuffle") - expected), 1e-2);
}

TEST_F(Train, ACheckpointCarriesItsImageSizeAndPredictsHeadsSideBySide) {
  const std::string data = write_drive();
  run_json({"train", "--model=donkey_categorical", "--image_size=80x91", "--data_dir=" + data,
            "--epochs=1", "--save=" + saved});
  const Array rows = predictions(data);
  ASSERT_EQ(rows.shape, (Shape{23, 35}));
  std::array<double, 2> sums{};
  for (int64_t i = 0; i < 35; ++i) sums[i < 15 ? 0 : 1] += rows[22 * 35 + i];
  EXPECT_THAT(sums, testing::Each(testing::DoubleNear(1, 1e-5)));
}

TEST_F(Train, SigtermSavesWhatWasLearned) {
  const Process process(command_line(
      {"train", "--data_dir=" + write_digits(folder, 300), "--epochs=1000000", "--save=" + saved}));
  process.wait_for_output("Epoch");
  process.send(SIGTERM);
  const Outcome outcome = process.finish();
  EXPECT_EQ(outcome.exit_code, 143);
  EXPECT_THAT(outcome.out,
              testing::HasSubstr("Stopped after " + SafetensorsFile(saved).metadata().at("step") +
                                 " steps"));
}

}  // namespace
}  // namespace enginebench::test
