#include <nlohmann/json.hpp>

#include "runtime/formats/safetensors.h"
#include "tests/cuda/gpu_fixture.h"
#include "tests/support/hub.h"
#include "tests/support/networks.h"
#include "tests/support/program.h"

namespace enginebench::test {
namespace {

using testing::HasSubstr;

class GpuCommands : public Gpu {
 protected:
  TemporaryFolder folder;
  std::string data = "--data_dir=" + write_digits(folder, 50);
  std::string saved = folder.path("model.safetensors");
  // Both passes end in a short batch.
  Words train = {"train",          data, "--epochs=2", "--batch_size=7", "--optimizer=momentum",
                 "--save=" + saved};
};

TEST_F(Gpu, RandomNetworksOfTheLibraryFollowTheReference) {
  for (uint64_t seed = 1; seed <= 25; ++seed) expect_to_follow_the_reference(seed, "gpu");
}

TEST_F(GpuCommands, TrainingFollowsTheCpuWhichCanUseItsCheckpoint) {
  const auto expected = run_json(train + Words{"--device=cpu"}).at("epochs");
  const auto epochs = run_json(train + Words{"--device=gpu"}).at("epochs");
  for (const char* key : {"loss", "val_loss"})
    EXPECT_NEAR(epochs[1].at(key), expected[1].at(key), 1e-3) << key;

  const auto predictions = [&](const std::string& device) {
    run_json(
        {"predict", device, data, "--checkpoint=" + saved, "--output=" + folder.path("y.npy")});
    return read_npy(*open_plain_or_gzip(folder.path("y.npy")), MemoryBudget());
  };
  const Array on_cpu = predictions("--device=cpu");
  const Array on_gpu = predictions("--device=gpu");
  for (int64_t i = 0; i < 500; ++i) ASSERT_NEAR(on_gpu[i], on_cpu[i], 1e-5);
  const Words eval{"eval", data, "--checkpoint=" + saved};
  EXPECT_NEAR(run_json(eval + Words{"--device=gpu"}).at("loss"),
              run_json(eval + Words{"--device=cpu"}).at("loss"), 1e-5);
}

// Ids, masks and labels stay on the device, and each pass ends in a short batch.
TEST_F(GpuCommands, LanguageModelsTrainAsOnTheReference) {
  std::vector<int64_t> ids(40);
  std::vector<int64_t> mask(ids.size());
  std::vector<int64_t> labels(ids.size());
  for (int64_t i = 0; i < std::ssize(ids); ++i) {
    ids[i] = i * i % 19;
    mask[i] = i % 8 < 4 + i / 8 ? 1 : 0;
    labels[i] = mask[i] == 1 && i % 3 > 0 ? ids[i] : -100;
  }
  const std::string tokens =
      folder.write_npz("tokens.npz", {{"input_ids", npy("<i8", {5, 8}, ids)},
                                      {"attention_mask", npy("<i8", {5, 8}, mask)},
                                      {"labels", npy("<i8", {5, 8}, labels)}});
  for (const char* config : {kTinyBert, kTinyGpt2}) {
    const Words flags{"train",
                      "--model=" + write_hub_model(folder, "model", config),
                      "--data_dir=" + tokens,
                      "--epochs=2",
                      "--batch_size=3",
                      "--validation_split=0",
                      "--init_learning_rate=0.01",
                      "--max_gradient_norm=0.5"};
    for (const auto& [more, tolerance] : {std::pair{Words{"--dropout=0.1"}, 1e-4},
                                          {Words{"--dropout=0", "--precision=fp16"}, 1e-2}}) {
      const auto expected = run_json(flags + more + Words{"--device=reference"}).at("epochs");
      const auto epochs = run_json(flags + more + Words{"--device=gpu"}).at("epochs");
      EXPECT_NEAR(epochs[1].at("loss"), expected[1].at("loss"), tolerance) << config << more[0];
      EXPECT_LT(epochs[1].at("loss"), epochs[0].at("loss"));
    }
  }
}

TEST_F(GpuCommands, ABenchmarkOfEachTransformerHasTheLossesOfTheReference) {
  for (const char* config : {kTinyVit, kTinyBert, kTinyGpt2}) {
    const Words bench{"--model=" + write_hub_model(folder, "model", config), "--batch_size=2",
                      "--num_warmup_batches=0", "--num_batches=2"};
    EXPECT_NEAR(run_json(bench + Words{"--device=gpu"}).at("losses").back(),
                run_json(bench + Words{"--device=reference"}).at("losses").back(), 1e-4)
        << config;
  }
}

TEST_F(GpuCommands, ADeterministicRunHasTheSameBitsWithAndWithoutTheGraph) {
  const auto weights = [&](const std::string& launching) {
    run_json({"--device=gpu", "--model=donkey_linear", "--image_size=61x64", "--batch_size=2",
              "--num_warmup_batches=0", "--num_batches=3", "--use_fp16", "--deterministic",
              "--save=" + saved, launching});
    return SafetensorsFile(saved).read("conv2d_1.weight");
  };
  const auto with_graph = weights("--cuda_graph");
  EXPECT_EQ(weights("--nocuda_graph"), with_graph);
  EXPECT_EQ(weights("--profile"), with_graph);
}

TEST_F(GpuCommands, ADynamicLossScaleRecoversAsOnTheReference) {
  const Words bench{"--model=boston_mlp",
                    "--optimizer=sgd",
                    "--num_warmup_batches=0",
                    "--num_batches=30",
                    "--use_fp16",
                    "--fp16_loss_scale=1e9",
                    "--fp16_enable_auto_loss_scale",
                    "--fp16_inc_loss_scale_every_n=4"};
  const auto expected = run_json(bench + Words{"--device=reference"});
  const auto actual = run_json(bench + Words{"--device=gpu"});
  EXPECT_EQ(actual.at("final_loss_scale"), expected.at("final_loss_scale"));
  EXPECT_NEAR(actual.at("losses").back(), expected.at("losses").back(), 2e-3);
}

TEST_F(GpuCommands, AutoTakesTheGpuAndTheResultDescribesIt) {
  const Words bench{"--model=boston_mlp", "--num_batches=2", "--profile"};
  const Outcome outcome = run(bench);
  EXPECT_THAT(outcome.err, HasSubstr("using GPU 0: " + gpu->describe().gpu->name));
  EXPECT_THAT(outcome.out, HasSubstr("['/gpu:0']"));
  const auto result = run_json(bench);
  EXPECT_EQ(result.at("device"), "gpu");
  EXPECT_EQ(result.at("gpu").at("libraries").at("cudnn").get<std::string>().substr(0, 2), "9.");
  EXPECT_GT(result.at("gpu_memory_bytes"), 0);
  EXPECT_THAT(result.at("profile").dump(), HasSubstr("cublasLt"));
  EXPECT_GT(result.at("profile")[0].at("seconds"), 0);
}

TEST_F(GpuCommands, WhatCannotRunSaysWhy) {
  const auto expect_exit = [](int code, const Words& flags, const std::string& cause,
                              const Words& wrapper = {}) {
    const Outcome outcome = run(flags + Words{"--device=gpu"}, wrapper);
    EXPECT_EQ(outcome.exit_code, code);
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  };
  expect_exit(3, {}, "CUDA_VISIBLE_DEVICES='' hides every GPU", {"env", "CUDA_VISIBLE_DEVICES="});
  expect_exit(3, {"--gpu_indices=99"}, "there is no GPU 99");
  expect_exit(3, {"--model=donkey_linear", "--batch_size=1000000000"},
              "the largest batch that fits is");
  expect_exit(4, {"--model=boston_mlp", "--optimizer=sgd", "--init_learning_rate=100"},
              "the loss stopped being finite");
}

}  // namespace
}  // namespace enginebench::test
