// The stand-in's timings mean nothing, so these only show that each fact reaches its rule.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/program.h"

namespace enginebench::test {
namespace {

using testing::HasSubstr;

TEST(DoctorOnTheStandIn, MeasuresTheGpuAndReadsNvml) {
  const auto nvml = program_path().parent_path().parent_path() / "nvml";
  const Outcome outcome = run({"doctor", "--model=boston_mlp", "--threads=1", "--json=-"},
                              {"env", "LD_LIBRARY_PATH=" + nvml.string()});
  ASSERT_EQ(outcome.exit_code, 1) << outcome.err;
  EXPECT_THAT(
      outcome.err,
      HasSubstr(
          "[gpu_throttled]: under load the GPU runs at 900 of 1800 MHz: it is too hot, at 91 C"));
  EXPECT_THAT(outcome.err,
              HasSubstr("[pcie_link]: under load the link is PCIe 2 x8, of a possible 5 x16"));
  const auto gpu = nlohmann::json::parse(outcome.out).at("facts").at("gpu");
  for (const char* key :
       {"launch_seconds", "round_trip_seconds", "copy_gb_per_sec", "matrix_gflops",
        "small_step_seconds", "small_step_seconds_without_graph"})
    EXPECT_GT(gpu.at(key), 0) << key;
  EXPECT_EQ(gpu.at("state").at("watts"), 150);
  EXPECT_EQ(gpu.at("state").at("limit_watts"), 0) << "a function that the driver lacks";
}

TEST(DoctorOnTheStandIn, ARunThatFallsBackToTheCpuWarns) {
  const auto result =
      run_json({"--model=boston_mlp", "--num_batches=1"}, {"env", "CUDA_SIM_DRIVER=11040"});
  EXPECT_THAT(result.at("warnings").dump(),
              testing::AllOf(HasSubstr("gpu_unusable"), HasSubstr("driver is too old")));
}

}  // namespace
}  // namespace enginebench::test
