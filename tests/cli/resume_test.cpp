#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "core/random.h"
#include "runtime/formats/safetensors.h"
#include "tests/support/images.h"
#include "tests/support/program.h"

namespace enginebench::test {
namespace {

using testing::HasSubstr;

class Resume : public testing::Test {
 protected:
  Words pilot(int epochs) const {
    return {"train",
            "--model=donkey_linear",
            kFrameFlag,
            "--tub=" + tub,
            "--batch_size=4",
            "--patience=0",
            "--augmentations=brightness,blur",
            "--save=" + saved,
            "--resume",
            "--epochs=" + std::to_string(epochs)};
  }
  // Of a run that nothing disturbs.
  std::string checkpoint_after(int epochs) const {
    std::filesystem::remove(saved);
    run_json(pilot(epochs));
    return read_file(saved);
  }
  nlohmann::json progress() const {
    return nlohmann::json::parse(SafetensorsFile(saved).metadata().at("training")).at("progress");
  }

  TemporaryFolder folder;
  std::string tub = write_tub(folder, "tub", 53);
  std::string saved = folder.path("pilot.safetensors");
};

TEST_F(Resume, AfterSignalsItReachesTheBitsOfAnUnbrokenRun) {
  int within_an_epoch = 0;
  for (int round = 0; round < 8; ++round) {
    const Process process(command_line(pilot(100000)));
    process.wait_for_output("Precision");
    usleep(random_below(1, round, 40000));
    process.send(round % 2 == 0 ? SIGINT : SIGTERM);
    EXPECT_EQ(process.finish().exit_code, round % 2 == 0 ? 130 : 143);
    within_an_epoch += progress().at("examples_done") > 0 ? 1 : 0;
  }
  EXPECT_GT(within_an_epoch, 0);
  const int epochs = progress().at("epochs_done").get<int>() + 2;
  run_json(pilot(epochs));
  const std::string resumed = read_file(saved);
  EXPECT_TRUE(resumed == checkpoint_after(epochs));
}

TEST_F(Resume, ItCountsOnlyTheStepsThatItTimed) {
  run_json(pilot(1));
  EXPECT_THAT(run(pilot(2)).out, HasSubstr("Trained 11 steps in"));
  EXPECT_EQ(SafetensorsFile(saved).metadata().at("step"), "22");
}

TEST_F(Resume, ARunThatStoppedEarlyGoesOnByTheModelsOwnRule) {
  const Words digits{"train", "--data_dir=" + write_digits(folder, 10), "--save=" + saved};
  EXPECT_EQ(run_json(digits + Words{"--patience=1", "--min_delta=1000"}).at("epochs").size(), 2U);
  EXPECT_EQ(run_json(digits + Words{"--resume", "--epochs=5"}).at("epochs").size(), 3U);
}

TEST_F(Resume, FiftyKillsEachLeaveACheckpointThatLoadsOrNoneYet) {
  for (int round = 0; round < 50; ++round) {
    const Process process(command_line(pilot(100000)));
    if (round >= 5) process.wait_for_output("Precision");
    usleep(random_below(2, round, 60000));
    process.send(SIGKILL);
    ASSERT_EQ(process.finish().exit_code, 128 + SIGKILL);
    if (std::filesystem::exists(saved)) run_json({"eval", "--checkpoint=" + saved, "--tub=" + tub});
  }
  const int epochs =
      (std::filesystem::exists(saved) ? progress().at("epochs_done").get<int>() : 0) + 1;
  run_json(pilot(epochs));
  const std::string resumed = read_file(saved);
  EXPECT_TRUE(resumed == checkpoint_after(epochs));
}

TEST_F(Resume, AFullDiskLeavesTheLastGoodCheckpoint) {
  const std::string good = checkpoint_after(1);
  const Outcome outcome = run(pilot(2), {"prlimit", "--fsize=100000"});
  EXPECT_EQ(outcome.exit_code, 3);
  EXPECT_THAT(outcome.err, HasSubstr("free some space"));
  EXPECT_TRUE(read_file(saved) == good);
}

TEST_F(Resume, OtherSettingsOrDataAreRefusedAndTheFileStays) {
  const std::string good = checkpoint_after(1);
  const auto expect_refusal = [&](const Words& flags, const std::string& cause) {
    const Outcome outcome = run(flags);
    EXPECT_EQ(outcome.exit_code, 2) << cause;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  };
  expect_refusal(pilot(2) + Words{"--batch_size=5"}, "with batch_size 4, and this run has 5");
  expect_refusal(pilot(2) + Words{"--augmentations=none"}, "with augmentations");
  expect_refusal({"train", "--tub=" + tub, "--resume"}, "--resume needs --save");
  write_tub(folder, "tub", 60);
  expect_refusal(pilot(2), "with train_examples 42");
  EXPECT_TRUE(read_file(saved) == good);
  std::filesystem::remove(saved);
  run_json({"--model=donkey_linear", kFrameFlag, "--num_batches=1", "--batch_size=2",
            "--save=" + saved});
  expect_refusal(pilot(2), "was not saved by train");
}

// The fixture stands for the files that users have, so it must never be made again.
TEST_F(Resume, ACheckpointOfFormatVersion1StillScoresAndResumes) {
  std::vector<float> numbers;
  for (const uint8_t byte : random_bytes(20 * 13))
    numbers.push_back(static_cast<float>(byte) / 255);
  const std::string data =
      "--data_dir=" +
      folder.write_npz(
          "houses.npz",
          {{"x", npy("<f4", {20, 13}, numbers)},
           {"y", npy("<f4", {20}, std::vector(numbers.begin(), numbers.begin() + 20))}});
  const Words train{"train",          data,          "--device=reference", "--model=boston_mlp",
                    "--batch_size=5", "--keep_best", "--save=" + saved};
  std::filesystem::copy(SOURCE_DIR "/tests/fixtures/boston_mlp_v1.safetensors", saved);
  EXPECT_NEAR(run_json({"eval", data, "--checkpoint=" + saved}).at("loss"), 0.0844515, 1e-6);
  const auto resumed = run_json(train + Words{"--epochs=4", "--resume"}).at("epochs");
  ASSERT_EQ(resumed.size(), 1U);
  EXPECT_NEAR(resumed[0].at("loss"),
              run_json(train + Words{"--epochs=4"}).at("epochs")[3].at("loss"), 1e-6);
}

}  // namespace
}  // namespace enginebench::test
