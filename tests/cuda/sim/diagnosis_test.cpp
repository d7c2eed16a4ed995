#include <cuda_runtime_api.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/program.h"

namespace enginebench::test {
namespace {

using testing::HasSubstr;

// --device=gpu must exit 3, and auto must take the CPU; both name the cause.
void expect_diagnosis(const Words& variables, const std::string& cause) {
  Words host{"env"};
  host.insert(host.end(), variables.begin(), variables.end());
  const Outcome refused = run({"--device=gpu"}, host);
  EXPECT_EQ(refused.exit_code, 3) << cause;
  EXPECT_THAT(refused.err, HasSubstr(cause));
  const Outcome automatic = run({"--model=boston_mlp", "--num_batches=1"}, host);
  EXPECT_EQ(automatic.exit_code, 0) << automatic.err;
  EXPECT_THAT(automatic.err, testing::AllOf(HasSubstr("using the CPU"), HasSubstr(cause)));
}

std::string starts_with(cudaError_t status) {
  return "CUDA_SIM_START_STATUS=" + std::to_string(status);
}

TEST(Diagnosis, NamesTheCauseAndTheRemedy) {
  expect_diagnosis({"CUDA_SIM_DRIVER=0"}, "there is no NVIDIA driver");
  expect_diagnosis({"CUDA_SIM_DRIVER=11040"}, "driver is too old: it runs CUDA 11.4");
  expect_diagnosis({"CUDA_VISIBLE_DEVICES=-1"}, "CUDA_VISIBLE_DEVICES='-1' hides every GPU");
  expect_diagnosis({"-uCUDA_VISIBLE_DEVICES", starts_with(cudaErrorNoDevice)},
                   "the NVIDIA driver finds no GPU");
  expect_diagnosis({starts_with(cudaErrorSystemDriverMismatch)}, "reboot");
  expect_diagnosis({starts_with(cudaErrorStubLibrary)}, "the toolkit's stub");
  expect_diagnosis({"CUDA_SIM_CAPABILITY=50"},
                   "too old for this build, which starts at 6.0; build with CUDA 12");
  expect_diagnosis({"CUDA_SIM_CAPABILITY=61", "CUDA_SIM_CUDNN=91100"}, "too old for cuDNN 9.11.0");
  expect_diagnosis({"CUDA_SIM_CUDA_OF_CUDNN=11080"}, "that was loaded is for CUDA 11");
  expect_diagnosis({"NVIDIA_TF32_OVERRIDE=1"}, "would make the libraries ignore --precision=fp32");
}

TEST(Diagnosis, APrecisionThatTheCardLacksIsRefused) {
  const Words volta{"env", "CUDA_SIM_CAPABILITY=70", "CUDA_SIM_CUDNN=91002"};
  for (const std::string precision : {"tf32", "bf16"}) {
    const Outcome outcome = run({"--precision=" + precision}, volta);
    EXPECT_EQ(outcome.exit_code, 3);
    EXPECT_THAT(outcome.err, HasSubstr("has no " + precision));
  }
  EXPECT_EQ(run_json({"--use_fp16", "--model=boston_mlp", "--num_batches=1"}, volta).at("device"),
            "gpu");
}

TEST(Diagnosis, TheBatchThatIsSaidToFitDoes) {
  const Words small_card{"env", "CUDA_SIM_MEMORY_MIB=296"};
  Words flags{"--device=gpu", "--model=boston_mlp", "--num_batches=1", "--num_warmup_batches=0",
              "--batch_size=1000000"};
  const Outcome refused = run(flags, small_card);
  ASSERT_EQ(refused.exit_code, 3);
  flags.push_back("--batch_size=" +
                  std::to_string(std::stoi(refused.err.substr(refused.err.rfind('=') + 1))));
  const auto taken = run_json(flags, small_card).at("gpu_memory_bytes");
  EXPECT_LE(taken, 40 << 20);
  EXPECT_GE(taken, 38 << 20);
}

}  // namespace
}  // namespace enginebench::test
