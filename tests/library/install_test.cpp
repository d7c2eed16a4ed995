#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstring>

#include "runtime/formats/safetensors.h"
#include "tests/support/program.h"
#include "tools/cli/help.h"

namespace enginebench::test {
namespace {

using testing::HasSubstr;

std::string output_of(const Words& command) {
  const Outcome outcome = Process(command).finish();
  EXPECT_EQ(outcome.exit_code, 0) << command[0] << ": " << outcome.out << outcome.err;
  return outcome.out;
}

// Moved after the installation, so that no path that was written into a file can help.
class Installed : public testing::Test {
 protected:
  Installed() {
    output_of({CMAKE_PROGRAM, "--install", BINARY_DIR, "--prefix", folder.path("first")});
    std::filesystem::rename(folder.path("first"), prefix);
  }

  // Returns the folder of the programs.
  std::string built(const std::string& project) const {
    output_of({CMAKE_PROGRAM, "-S", project, "-B", folder.path("build"), "-G", CMAKE_GENERATOR,
               "-DCMAKE_PREFIX_PATH=" + prefix,
               fmt::format("-DCMAKE_CXX_COMPILER={}", CXX_COMPILER),
               fmt::format("-DCMAKE_CXX_FLAGS={}", SANITIZER_FLAGS)});
    output_of({CMAKE_PROGRAM, "--build", folder.path("build")});
    return folder.path("build");
  }

  std::string completions_of(const std::string& line) const {
    return output_of(
        {"bash", "-c",
         R"(source "$0"; COMP_LINE=$1 COMP_POINT=${#1}; _enginebench; echo -n "${COMPREPLY[*]}")",
         prefix + "/share/bash-completion/completions/enginebench", line});
  }

  TemporaryFolder folder;
  std::string prefix = folder.path("a prefix");
};

// The class is the row that is lit.
std::string write_stripes(const TemporaryFolder& folder) {
  constexpr int64_t kCount = 1280;
  const std::vector<uint8_t> labels = random_bytes(kCount, 10);
  std::vector<uint8_t> pixels = random_bytes(kCount * 784, 100);
  for (int64_t i = 0; i < kCount; ++i)
    std::fill_n(&pixels[i * 784 + 56 * (labels[i] + 2)], 56, 255);
  const std::string x = npy("|u1", {kCount, 28, 28}, pixels);
  const std::string y = npy("|u1", {kCount}, labels);
  return folder.write_npz("stripes.npz",
                          {{"x_train", x}, {"y_train", y}, {"x_test", x}, {"y_test", y}});
}

TEST_F(Installed, TheExampleBuildsAgainstThePackageAndLearns) {
  const std::string build = built(prefix + "/share/doc/enginebench/examples/classifier");
  const Words example{"env", "--chdir=" + build, "./classifier", write_stripes(folder)};
  EXPECT_THAT(
      output_of(example + Words{"cpu"}),
      testing::ContainsRegex(fmt::format("epoch 2 on the cpu: .* accuracy (0.9|1.0).*of class {} ",
                                         random_bytes(1, 10)[0])));

  // The Error crosses out of the library, which has looked for the plug-in beside itself.
  std::filesystem::remove_all(prefix + "/lib/enginebench");
  const Outcome refused = Process(example + Words{"gpu"}).finish();
  EXPECT_EQ(refused.exit_code, 3);
  EXPECT_THAT(refused.err, HasSubstr(prefix + "/lib/enginebench/libenginebench_cuda.so"));
}

TEST_F(Installed, ProgramsAndACheckpointOfTheFirstReleaseStillWork) {
  const std::string project = SOURCE_DIR "/tests/fixtures/v0.1.0/program";
  const Words in_build{"env", "--chdir=" + built(project)};
  EXPECT_THAT(output_of(in_build + Words{"./classifier", write_stripes(folder), "cpu"}),
              testing::ContainsRegex("epoch 2 on the cpu: .* accuracy (0.9|1.0)"));
  // A batch norm follows that bias, so its gradient is rounding alone, which Adam would turn into
  // steps. A large mean square holds it still.
  const std::string checkpoint = project + "/every_call.safetensors";
  std::string bytes = read_file(checkpoint);
  const auto entry = SafetensorsFile(checkpoint).entries().at("optimizer.conv.bias.mean_square");
  const std::array<float, 2> squares{1, 1};
  std::memcpy(&bytes.at(entry.offset), squares.data(), sizeof squares);
  // That release prints 1.799807 and 1.448914.
  EXPECT_THAT(output_of(in_build + Words{"./every_call", folder.write("saved", bytes)}),
              testing::MatchesRegex("2 cpu 4 1.799(79|80|81). 1.4489[012]. 0.25 4\n"));
}

TEST_F(Installed, TheProgramLooksForPlugInsBesideItselfEvenThroughALink) {
  std::filesystem::create_symlink(prefix + "/bin/enginebench", folder.path("link"));
  const Words program{"env", "--chdir=/", folder.path("link")};
  EXPECT_THAT(output_of(program + Words{"--num_batches=2"}), HasSubstr("total images/sec"));
  std::filesystem::remove_all(prefix + "/lib/enginebench");
  EXPECT_THAT(Process(program + Words{"--device=gpu"}).finish().err,
              HasSubstr(prefix + "/lib/enginebench/libenginebench_cuda.so"));
}

TEST_F(Installed, BashCompletesCommandsFlagsAndValues) {
  EXPECT_EQ(completions_of("enginebench do"), "doctor");
  EXPECT_EQ(completions_of("enginebench train --epo"), "--epochs=");
  EXPECT_EQ(completions_of("enginebench --epo"), "");
  EXPECT_EQ(completions_of("enginebench sweep --num_ba"), "--num_batches=");
  EXPECT_EQ(completions_of("enginebench --model=donkey_l"), "donkey_linear");
  EXPECT_EQ(completions_of("enginebench --device g"), "gpu");
  EXPECT_EQ(completions_of("enginebench --profile --nocu"), "--nocuda_graph");
  EXPECT_EQ(completions_of("enginebench --profile tr"), "train");
  EXPECT_EQ(completions_of("enginebench train --save="), "");
}

TEST_F(Installed, TheManPageHasEveryFlagOfTheHelp) {
  std::string page = output_of({"gzip", "-dc", prefix + "/share/man/man1/enginebench.1.gz"});
  std::erase(page, '\\');
  for (const cli::Flag& flag : cli::listed_flags(cli::kAllCommands))
    EXPECT_THAT(page, HasSubstr(cli::usage_of(flag)));
}

}  // namespace
}  // namespace enginebench::test
