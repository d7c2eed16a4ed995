// Causes that are made for real. None of these tests needs a quiet host.
#include <gmock/gmock.h>

#include <csignal>
#include <fstream>
#include <list>
#include <nlohmann/json.hpp>

#include "backends/cpu/affinity.h"
#include "backends/cpu/cpu_backend.h"
#include "runtime/host/resources.h"
#include "tests/support/images.h"
#include "tests/support/program.h"
#include "tests/support/skips.h"

namespace enginebench::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

json doctor(const Words& flags, const Words& wrapper = {}) {
  const Outcome outcome = run(Words{"doctor", "--device=cpu", "--json=-"} + flags, wrapper);
  json result = json::parse(outcome.out);
  const json& findings = result.at("findings");
  const bool has_problem = !findings.empty() && findings[0].at("severity") == "problem";
  EXPECT_EQ(outcome.exit_code, has_problem ? 1 : 0) << outcome.err;
  return result;
}

// Empty if there is no such finding.
std::string evidence(const json& findings, const std::string& id) {
  for (const json& finding : findings) {
    if (finding.at("id") == id) return finding.at("evidence");
  }
  return "";
}

TEST(Doctor, NamesBusyNeighboursAndSoDoesBench) {
  std::list<Process> neighbours;
  for (int i = 0; i < 2 * available_cores(); ++i)
    neighbours.emplace_back(Words{"timeout", "120", "sh", "-c", "while :; do :; done"});
  const json result = doctor({"--model=boston_mlp"});
  const json bench = run_json({"--device=cpu", "--model=boston_mlp", "--num_batches=1"});
  for (const Process& neighbour : neighbours) neighbour.send(SIGTERM), neighbour.finish();
  EXPECT_THAT(evidence(result["findings"], "cpu_contention"), HasSubstr("took the rest: sh (pid "));
  if (available_cores() == bench.at("host").at("cores")) {
    EXPECT_THAT(evidence(bench.at("warnings"), "cpu_contention"), HasSubstr("busy"));
  }
}

TEST(Doctor, FindsAFrameworkThatCrashesAndOneThatFailsToImport) {
  const TemporaryFolder folder;
  folder.write("torch.py", "import os, signal\nos.kill(os.getpid(), signal.SIGILL)\n");
  folder.write("jax.py", "raise ImportError('libcudnn.so.8: cannot open shared object file')\n");
  folder.write("tensorflow.py", "print('no JSON')\nraise SystemExit(7)\n");
  const json result =
      doctor({"--python=python3", "--model=boston_mlp"}, {"env", "PYTHONPATH=" + folder.path()});
  const json& frameworks = result.at("facts").at("python").at("frameworks");
  ASSERT_EQ(frameworks.size(), 3);
  EXPECT_EQ(frameworks[0].at("failure"), "it uses instructions that this CPU lacks");
  EXPECT_EQ(frameworks[1].at("failure"), "it exited with code 7");
  EXPECT_THAT(frameworks[2].at("failure"), HasSubstr("ImportError: libcudnn.so.8"));
  EXPECT_THAT(evidence(result["findings"], "framework_broken"),
              HasSubstr("PyTorch could not train"));
}

TEST(Doctor, GivesItsProbeToNothingButPython) {
  for (const char* program : {"/bin/sh", "no-such-python"}) {
    const Outcome outcome = run({"doctor", std::string("--python=") + program});
    EXPECT_EQ(outcome.exit_code, 2);
    EXPECT_THAT(outcome.err, testing::ContainsRegex("--version says otherwise|no such program"));
  }
}

TEST(Doctor, NamesAMaskTooManyThreadsAndACapAndMeasuresTheirCost) {
  SKIP_UNLESS_X86();
  if (available_cores() < 2 || choose_isa({}) < Isa::avx2)
    GTEST_SKIP() << "it needs two cores with AVX2";
  const json result = doctor({}, {"env", "OMP_NUM_THREADS=16", "ONEDNN_MAX_CPU_ISA=SSE41",
                                  "taskset", "-c", std::to_string(cores_in_affinity_mask()[0])});
  EXPECT_THAT(evidence(result["findings"], "cpu_quota"), HasSubstr("affinity mask allows 1 of"));
  EXPECT_THAT(evidence(result["findings"], "thread_oversubscription"),
              HasSubstr("16 threads on 1"));
  EXPECT_THAT(evidence(result["findings"], "isa_capped"), HasSubstr("ONEDNN_MAX_CPU_ISA=SSE41"));
  EXPECT_GT(result["facts"]["cpu"]["cap_slowdown"], 0);
  EXPECT_GT(result["facts"]["cpu"]["bf16"].at(0).at("speedup"), 0);
  EXPECT_GT(result["facts"]["cpu"]["oversubscription_slowdown"], 0);
}

TEST(Doctor, NamesAnEmulatedSandyBridgeAndSetsItAgainstAnotherHost) {
  SKIP_UNLESS_X86();
  SKIP_IF_SANITIZED();
  const Words qemu{"qemu-x86_64", "-cpu", "SandyBridge"};
  const json result = doctor({"--against=" SOURCE_DIR "/tests/fixtures/doctor_v1.json"}, qemu);
  EXPECT_THAT(evidence(result["findings"], "no_avx2"), HasSubstr("Sandy Bridge"));
  EXPECT_THAT(result["against"]["explanation"].dump(),
              testing::AllOf(HasSubstr("slower here"), HasSubstr("(no_avx2)")));
  EXPECT_THAT(run({"--device=cpu", "--model=boston_mlp", "--num_batches=1"}, qemu).err,
              HasSubstr("warning [no_avx2]"));
}

// A group below this process's own, so that it takes nothing that the tests were not given.
std::optional<std::filesystem::path> make_limited_group() {
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool is_version_2 = line.starts_with("0::");
    if (!is_version_2 && line.find(":cpu:") == std::string::npos &&
        line.find(":cpu,") == std::string::npos)
      continue;
    std::filesystem::path folder = (is_version_2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu") +
                                   line.substr(line.rfind(':') + 1) + "/enginebench_test_" +
                                   std::to_string(getpid());
    std::error_code refused;
    if (!std::filesystem::create_directory(folder, refused)) continue;
    const auto limit = folder / (is_version_2 ? "cpu.max" : "cpu.cfs_quota_us");
    if (std::filesystem::exists(limit) && (std::ofstream(limit) << "50000" << std::flush))
      return folder;
    std::filesystem::remove(folder, refused);
  }
  return std::nullopt;
}

TEST(Doctor, NamesAControlGroupsQuota) {
  const auto group = make_limited_group();
  if (!group) GTEST_SKIP() << "this host lets the tests make no control group with a CPU quota";
  const json result = doctor({"--model=boston_mlp"}, {"sh", "-c", "echo $$ >\"$0\" && exec \"$@\"",
                                                      *group / "cgroup.procs"});
  std::filesystem::remove(*group);
  EXPECT_THAT(evidence(result["findings"], "cpu_quota"), HasSubstr("quota allows 0.5 of"));
}

TEST(Doctor, NamesDataThatIsSlowToRead) {
  const TemporaryFolder folder;
  const std::string photo = jpeg(road({1500, 2000}, 0));
  for (const std::string name : {"a", "b"}) {
    std::filesystem::create_directory(folder.path(name));
    folder.write(name + "/1.jpg", photo);
  }
  const json result = doctor({"--model=trivial", "--data_dir=" + folder.path()});
  EXPECT_THAT(evidence(result["findings"], "input_bound"), HasSubstr("trivial trains at"));
}

TEST(Doctor, RefusesBadFilesBeforeItMeasures) {
  const TemporaryFolder folder;
  const Outcome other = run(
      {"doctor", "--against=" + folder.write("a", R"({"schema_version":1,"command":"bench"})")});
  EXPECT_EQ(other.exit_code, 2);
  EXPECT_THAT(other.err, HasSubstr("is no result of doctor"));
  EXPECT_EQ(run({"doctor", "--data_dir=" + folder.path("none")}).exit_code, 2);
}

}  // namespace
}  // namespace enginebench::test
