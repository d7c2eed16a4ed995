// Only an old CPU shows an instruction that leaked from one build of the kernels into another.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "backends/cpu/cpu_backend.h"
#include "tests/support/program.h"
#include "tests/support/skips.h"

namespace enginebench::test {
namespace {

struct EmulatedModel {
  const char* label;
  const char* cpu;
  const char* isa;
  const char* lacks;
};

class EmulatedCpu : public testing::TestWithParam<EmulatedModel> {
 protected:
  void SetUp() override {
    SKIP_UNLESS_X86();
    SKIP_IF_SANITIZED();
    Words probe = qemu;
    probe.emplace_back(ONEDNN_PROBE);
    const Outcome probed = Process(probe).finish();
    if (std::string_view(GetParam().isa) == "avx" &&
        probed.err.find("ECX.avx") != std::string::npos)
      GTEST_SKIP() << "QEMU has AVX only from 7.2 on";
    if (!onednn_version().starts_with("2.") && probed.exit_code != 0) {
      GTEST_SKIP() << "this build of oneDNN " << onednn_version() << " does not load on "
                   << GetParam().cpu;
    }
  }

  void expect_same_losses_as_native(const Words& arguments) const {
    const auto emulated = run_json(arguments, qemu);
    const auto native = run_json(arguments);
    EXPECT_EQ(emulated.at("isa"), GetParam().isa);
    for (const char* key : {"loss", "val_loss"}) {
      EXPECT_NEAR(emulated.at("epochs").back().at(key), native.at("epochs").back().at(key), 1e-3);
    }
    EXPECT_LT(emulated.at("epochs").back().at("loss"), emulated.at("epochs").front().at("loss"));
  }

  Words qemu{"qemu-x86_64", "-cpu", GetParam().cpu};
  TemporaryFolder folder;
};

TEST_P(EmulatedCpu, TrainsAnMlp) {
  expect_same_losses_as_native({"train", "--data_dir=" + write_digits(folder, 30), "--epochs=2",
                                "--batch_size=16", "--save=" + folder.path("model")});
}

TEST_P(EmulatedCpu, TrainsConvolutions) {
  const std::string data = folder.write_npz(
      "drive.npz", {{"x", npy("|u1", {4, 61, 61, 3}, random_bytes(4 * 61 * 61 * 3))},
                    {"y", npy("<f4", {4, 2}, std::vector(8, 0.5F))}});
  Words arguments{"train", "--model=donkey_linear", "--image_size=61x61", "--data_dir=" + data,
                  "--epochs=2"};
  expect_same_losses_as_native(arguments);
  if (std::string_view(GetParam().isa) == "generic" || is_onednn_too_old()) return;
  arguments.emplace_back("--conv_kernels=onednn");
  expect_same_losses_as_native(arguments);
}

TEST_P(EmulatedCpu, RunsBatchNormAndPooling) {
  Words command = qemu;
  command.emplace_back(BACKEND_TESTS);
  command.emplace_back("--gtest_filter=CpuBackend.BlocksAgreeWithTheReference");
  const Outcome outcome = Process(command).finish();
  EXPECT_THAT(outcome.out, testing::HasSubstr("[  PASSED  ] 1 test.")) << outcome.err;
}

TEST_P(EmulatedCpu, RefusesAHigherInstructionSet) {
  const Outcome outcome = run({std::string("--isa=") + GetParam().lacks}, qemu);
  EXPECT_EQ(outcome.exit_code, 3);
  EXPECT_THAT(outcome.err, testing::HasSubstr(std::string("use --isa=") + GetParam().isa));
}

// Without XSAVE the CPU advertises AVX2, but no operating system can enable it.
INSTANTIATE_TEST_SUITE_P(Qemu, EmulatedCpu,
                         testing::Values(EmulatedModel{"SandyBridge", "SandyBridge", "avx", "avx2"},
                                         EmulatedModel{"Nehalem", "Nehalem", "sse41", "avx"},
                                         EmulatedModel{"qemu64", "qemu64", "generic", "sse41"},
                                         EmulatedModel{"HaswellWithoutXsave", "Haswell,-xsave",
                                                       "sse41", "avx2"}),
                         [](const auto& each) { return std::string(each.param.label); });

}  // namespace
}  // namespace enginebench::test
