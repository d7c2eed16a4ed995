#include "tests/support/replicas.h"

#include "tests/cuda/gpu_fixture.h"

namespace enginebench::test {
namespace {

class GpuReplicas : public Gpu, public testing::WithParamInterface<int> {
 protected:
  void SetUp() override {
    setenv("CUDA_SIM_GPUS", "4", 1);
    Gpu::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    if (std::ssize(load_gpu_plugin().make_peer_probe()->peer_access()) < GetParam())
      GTEST_SKIP() << "it needs " << GetParam() << " GPUs";
  }
  static void expect_in(const SameTraining& same, const Words& flags, double tolerance) {
    same.expect_with(GetParam(), flags + Words{"--num_gpus=" + std::to_string(GetParam())}, {},
                     tolerance);
  }
};

TEST_P(GpuReplicas, TrainAsOneInEveryMode) {
  const SameTraining same({"--device=gpu"});
  expect_in(same, {"--variable_update=replicated"}, 1e-5);
  expect_in(same, {"--variable_update=parameter_server", "--nocuda_graph"}, 1e-5);
  expect_in(same, {"--local_parameter_device=cpu", "--gradient_repacking=100"}, 1e-5);
}

// A server has only its own part of the norm, and one on the host has to hand its sums back for it.
TEST_P(GpuReplicas, ClipByTheNormOfAllGradients) {
  const Words bench{"--device=gpu", "--model=boston_mlp", "--num_warmup_batches=0",
                    "--num_batches=5", "--max_gradient_norm=0.01"};
  for (const Words& optimizer :
       {Words{"--optimizer=sgd", "--init_learning_rate=1"},
        Words{"--optimizer=adamw", "--init_learning_rate=0.01", "--weight_decay=5"}}) {
    const double expected =
        run_json(bench + optimizer + Words{"--batch_size=" + std::to_string(4 * GetParam())})
            .at("losses")
            .back();
    for (const char* place : {"--local_parameter_device=gpu", "--local_parameter_device=cpu"}) {
      const auto result =
          run_json(bench + optimizer +
                   Words{place, "--variable_update=parameter_server", "--batch_size=4",
                         "--num_gpus=" + std::to_string(GetParam())});
      EXPECT_NEAR(result.at("losses").back(), expected, 1e-5 * expected) << optimizer[0] << place;
    }
  }
}

// Each replica rounds its own gradients to 16 bits, so the losses agree only roughly.
TEST_P(GpuReplicas, ScaleTheLossAndSkipAnOverflowTogether) {
  const Words half{"--device=gpu",           "--use_fp16",       "--model=boston_mlp",
                   "--num_warmup_batches=0", "--num_batches=30", "--init_learning_rate=0.001",
                   "--optimizer=sgd"};
  const Words several{"--batch_size=4", "--num_gpus=" + std::to_string(GetParam())};
  const Words one{"--batch_size=" + std::to_string(4 * GetParam())};
  const Words dynamic{"--fp16_enable_auto_loss_scale", "--fp16_loss_scale=1e9"};
  for (const Words& flags : {Words{"--variable_update=replicated"} + dynamic, dynamic,
                             Words{"--local_parameter_device=cpu"}}) {
    const auto result = run_json(half + several + flags);
    const auto expected = run_json(half + one + flags);
    EXPECT_EQ(result.at("replicas_identical"), true);
    EXPECT_LT(result.value("final_loss_scale", 0.0), 1e6);
    EXPECT_LT(result.at("losses").back(), 0.999 * result.at("losses").front().get<double>());
    EXPECT_NEAR(result.at("losses").back(), expected.at("losses").back(),
                0.01 * expected.at("losses").back().get<double>())
        << flags[0];
  }
}

INSTANTIATE_TEST_SUITE_P(Of, GpuReplicas, testing::Values(2, 4), testing::PrintToStringParamName());

}  // namespace
}  // namespace enginebench::test
