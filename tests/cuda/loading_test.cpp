// The real plug-in, on hosts where it cannot run.
#include <gmock/gmock.h>

#include "runtime/devices/gpu_loader.h"
#include "tests/support/program.h"

namespace enginebench::test {
namespace {

using testing::HasSubstr;

void expect_cause(const Words& command, const std::string& cause) {
  const Outcome outcome = Process(command).finish();
  EXPECT_EQ(outcome.exit_code, 3);
  EXPECT_THAT(outcome.err, HasSubstr(cause));
}

TEST(Loading, AProgramWithoutItsPluginSaysSo) {
  const TemporaryFolder folder;
  std::filesystem::create_directory(folder.path("bin"));
  std::filesystem::copy(program_path(), folder.path("bin/enginebench"));
  expect_cause({folder.path("bin/enginebench"), "--device=gpu"}, "built without CUDA");
}

TEST(Loading, ABrokenLibraryIsNamedInTheLoadersWordsAndTheCpuStillTrains) {
  const TemporaryFolder folder;
  const std::string cudnn = folder.write("libcudnn.so.9", "broken");
  const Words host{"env", "LD_LIBRARY_PATH=" + folder.path()};
  expect_cause(command_line({"--device=gpu"}, host), cudnn + ": file too short");
  EXPECT_EQ(run({"--num_batches=1"}, host).exit_code, 0);
}

TEST(Loading, TheDoctorNamesABrokenLibraryPath) {
  const TemporaryFolder folder;
  folder.write("libcudnn.so.9", "broken");
  // Any library that loads will pass for a driver, since the plug-in fails before it is asked.
  std::filesystem::copy(ANY_LIBRARY, folder.path("libcuda.so.1"));
  const Outcome outcome =
      run({"doctor", "--device=gpu", "--json=-"}, {"env", "LD_LIBRARY_PATH=" + folder.path()});
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.err, HasSubstr("problem [gpu_unusable]"));
  EXPECT_THAT(outcome.out, HasSubstr("libcudnn.so.9: file too short"));
  EXPECT_THAT(outcome.out, testing::Not(HasSubstr(folder.path())));
}

TEST(Loading, TheRealRuntimeFindsNoDriver) {
  if (!why_no_gpu_can_run()) GTEST_SKIP() << "this host has a driver";
  expect_cause(command_line({"--device=gpu"}), "no GPU is usable: there is no NVIDIA driver");
}

}  // namespace
}  // namespace enginebench::test
