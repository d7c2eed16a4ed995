#include <gmock/gmock.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "backends/cpu/cpu_backend.h"
#include "backends/cpu/isa.h"
#include "runtime/devices/gpu_loader.h"
#include "runtime/host/host_facts.h"
#include "runtime/host/system_files.h"
#include "tests/support/program.h"
#include "tests/support/skips.h"

namespace enginebench::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

TEST(Bench, PrintsTheLinesOfTfCnnBenchmarks) {
  const Outcome outcome = run({"--isa=generic", "--threads=1", "--num_batches=25"});
  const std::string rest = R"( \+/- [0-9]+\.[0-9] \(jitter = [0-9]+\.[0-9]\))"
                           "\t"
                           R"([0-9]+\.[0-9]{3})"
                           "\n";
  const std::string rate = "\timages/sec: [0-9]+\\.[0-9]";
  EXPECT_EQ(outcome.exit_code, 0);
  EXPECT_THAT(outcome.out, ContainsRegex("\nDone warm up\nStep\tImg/sec\ttotal_loss\n1" + rate +
                                         rest + "10" + rate + rest + "20" + rate + rest +
                                         "-{64}\ntotal images/sec: [0-9]+\\.[0-9]{2}\n-{64}\n"));
  EXPECT_THAT(outcome.out,
              ContainsRegex("Device:      cpu .*\nISA:         generic\nThreads:     1\n"
                            "Pinned:      no, as there is one thread\n"
                            "Precision:   fp32\n==========\n"));
  EXPECT_THAT(outcome.err,
              HasSubstr(count_nvidia_cards() > 0 || has_nvidia_driver() || runs_under_wsl()
                            ? "using the CPU, as no GPU is usable"
                            : "using the CPU, as this host has no NVIDIA GPU\n"));
}

TEST(Bench, JsonDescribesTheRunAndAddsUp) {
  const auto result = run_json({"bench", "--num_batches=30", "--batch_size=17", "--profile"});
  EXPECT_EQ(result.at("schema_version"), 1);
  EXPECT_EQ(result.at("command"), "bench");
  EXPECT_EQ(result.at("model"), "mnist_mlp");
  EXPECT_EQ(result.at("device"), "cpu");
  EXPECT_EQ(result.at("isa"), name_of(usable_isas().back()));
  EXPECT_EQ(result.at("precision"), "fp32");
  EXPECT_EQ(result.at("threads"), result.at("host").at("available_cores"));
  EXPECT_EQ(result.at("replicas"), 1);
  EXPECT_EQ(result.at("parameters"), 407050);
  // The first layer's input needs no gradient.
  EXPECT_EQ(result.at("flops_per_image"), 2 * (2 * 784 * 512 + 3 * 512 * 10));
  EXPECT_GT(result.at("peak_memory_bytes"), 407050 * 8);
  ASSERT_EQ(result.at("losses").size(), 30U);
  EXPECT_LT(result.at("losses").back(), result.at("losses").front());

  double seconds = 0;
  for (const double step : result.at("step_seconds")) seconds += step;
  EXPECT_NEAR(result.at("images_per_sec").get<double>() * seconds, 17 * 30, 1e-6);
  double profiled = 0;
  for (const auto& op : result.at("profile")) profiled += op.at("seconds").get<double>();
  EXPECT_GT(profiled, 0);
  EXPECT_LE(profiled * 30, seconds);
}

TEST(Bench, TheDefaultThreadCountFollowsTheAffinityMask) {
  const std::string core = std::to_string(sched_getcpu());
  EXPECT_EQ(run_json({"--num_batches=1"}, {"taskset", "-c", core}).at("threads"), 1);
  EXPECT_EQ(run_json({"--num_batches=1"}, {"env", "OMP_PROC_BIND=true"}).at("threads"),
            run_json({"--num_batches=1"}).at("threads"));
}

TEST(Bench, NowinogradShowsInTheProfileAndTheResult) {
  for (const bool wanted : {true, false}) {
    const auto result =
        run_json({"--device=cpu", "--model=donkey_linear", "--batch_size=2", "--num_batches=1",
                  "--profile", wanted ? "--winograd" : "--nowinograd"});
    EXPECT_EQ(result.at("winograd"), wanted);
    EXPECT_EQ(result.at("profile").dump().find("winograd(4x4,3x3)") != std::string::npos, wanted);
  }
}

TEST(Bench, IsaCapsOneDnnToo) {
  SKIP_UNLESS_X86();
  if (is_onednn_too_old()) GTEST_SKIP() << "this oneDNN is too old to be used";
  const auto result = run_json({"--model=donkey_linear", "--batch_size=2", "--num_batches=1",
                                "--isa=sse41", "--conv_kernels=onednn", "--profile"});
  const std::string profile = result.at("profile").dump();
  EXPECT_THAT(profile, HasSubstr("onednn:jit:sse41"));
  EXPECT_THAT(profile, testing::Not(HasSubstr("avx")));
}

TEST(Bench, MaxSecondsStillTimesThreeSteps) {
  EXPECT_EQ(run_json({"--max_seconds=0"}).at("step_seconds").size(), 3U);
}

TEST(Bench, ForwardOnlyShowsAccuraciesAndNoLoss) {
  const Outcome outcome = run({"--forward_only", "--num_batches=1"});
  EXPECT_THAT(outcome.out, HasSubstr("Mode:        forward only\n"));
  EXPECT_THAT(
      outcome.out,
      ContainsRegex("top_1_accuracy\ttop_5_accuracy\n1\t.*\\)\t0.000\t0\\.[0-2]..\t0\\.[3-6]..\n"));
}

TEST(Bench, RealDataMayBeSmallerThanABatch) {
  const TemporaryFolder folder;
  const auto result = run_json({"--data_dir=" + write_digits(folder, 5), "--num_batches=20"});
  EXPECT_EQ(result.at("synthetic"), false);
  EXPECT_LT(result.at("losses").back(), 0.1);
}

TEST(Bench, CtrlCPrintsTheResultSoFar) {
  const Process process(command_line({"--num_batches=10000000"}));
  process.wait_for_output("images/sec");
  process.send(SIGINT);
  usleep(100);
  process.send(SIGINT);  // as `timeout` does
  const Outcome outcome = process.finish();
  EXPECT_EQ(outcome.exit_code, 130);
  EXPECT_THAT(outcome.out, HasSubstr("total images/sec: "));
}

TEST(Commands, ModelsAndVerifyReportAsJson) {
  const auto first = run_json({"models"}).at("models").at(0);
  EXPECT_EQ(first.at("name"), "mnist_mlp");
  EXPECT_EQ(first.at("parameters"), 407050);
  EXPECT_EQ(first.at("forward_macs"), 406528);
  const auto verified = run_json({"verify", "--model=boston_mlp"});
  EXPECT_GT(verified.at("passed"), 200);
  EXPECT_EQ(verified.at("failed"), 0);
}

}  // namespace
}  // namespace enginebench::test
