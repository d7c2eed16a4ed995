// The CPU's facts were recorded on a quiet host. The GPU's, and each planted change, are invented.
#include <gmock/gmock.h>

#include "backends/cpu/affinity.h"
#include "backends/cpu/cpu_backend.h"
#include "runtime/host/cpu_identity.h"
#include "tests/support/files.h"
#include "tools/doctor/contrast.h"
#include "tools/doctor/facts_json.h"
#include "tools/doctor/findings.h"
#include "tools/doctor/nvml.h"
#include "tools/doctor/system_facts.h"
#include "tools/results/result_file.h"

namespace enginebench::doctor {
namespace {

using F = Facts&;

Facts recorded() {
  return facts_from_json(read_result(SOURCE_DIR "/tests/fixtures/doctor_v1.json").at("facts"));
}

Facts with_a_gpu() {
  Facts facts = recorded();
  facts.choices.why_no_gpu.clear();
  facts.system.nvidia_cards = 1;
  facts.gpu = {"a card",
               "fp32",
               3e-6,
               9e-6,
               24,
               18000,
               {{"mnist_mlp", 128, 2e6, 3000, ""}},
               64e-6,
               120e-6,
               {1700, 1800, 240, 250, 250, 70, 0, 4, 4, 16, 16}};
  return facts;
}

// Such as "problem:swapping warning:numa", without the mere infos.
std::string summary(const std::vector<Finding>& findings) {
  std::string text;
  for (const Finding& finding : findings) {
    if (finding.severity == Severity::info) continue;
    text += fmt::format("{}{}:{}", text.empty() ? "" : " ",
                        kSeverityNames[static_cast<size_t>(finding.severity)], finding.id);
    EXPECT_FALSE(finding.evidence.empty() || finding.cost.empty() || finding.advice.empty());
  }
  return text;
}

struct Case {
  void (*plant)(F);
  const char* expected;
};

void check(const Facts& healthy, std::initializer_list<Case> cases) {
  EXPECT_EQ(summary(judge(healthy)), "");
  for (const Case& each : cases) {
    Facts facts = healthy;
    each.plant(facts);
    EXPECT_EQ(summary(judge(facts)), each.expected) << "case " << &each - cases.begin();
  }
}

void set_clock(F f, const char* driver, const char* governor, double loaded_mhz) {
  f.system.frequency_driver = driver;
  f.system.governor = governor;
  f.system.max_mhz = f.system.allowed_mhz = 4800;
  f.cpu.loaded_mhz = loaded_mhz;
}

// The findings for a host with these files, whose cores run at that clock under load.
std::vector<Finding> findings_with(const std::map<std::string, std::string>& files,
                                   double loaded_mhz) {
  const test::TemporaryFolder root;
  const std::string core =
      fmt::format("sys/devices/system/cpu/cpu{}/", cores_in_affinity_mask()[0]);
  for (const auto& [name, text] : files)
    root.write(name.starts_with("CORE/") ? core + name.substr(5) : name, text + "\n");
  const SystemFacts read = read_system_facts(root.path());
  Facts facts = recorded();
  facts.system.max_mhz = facts.system.allowed_mhz = read.max_mhz;
  facts.system.base_mhz = read.base_mhz;
  facts.system.board = read.board;
  facts.cpu.loaded_mhz = loaded_mhz;
  return without_infos(judge(facts));
}

TEST(DoctorRules, SeeALowClockOnAmdAndArm) {
  // Each is above half of the highest clock, which alone would not show it.
  const std::map<std::string, std::string> amd = {{"CORE/cpufreq/cpuinfo_max_freq", "4400000"},
                                                  {"CORE/acpi_cppc/nominal_freq", "3700"}};
  EXPECT_EQ(summary(findings_with(amd, 2400)), "problem:cpu_frequency");
  EXPECT_EQ(summary(findings_with(amd, 3700)), "");
  std::map<std::string, std::string> arm = {
      {"CORE/cpufreq/cpuinfo_max_freq", "1800000"},
      {"CORE/cpufreq/scaling_available_frequencies", "600000 1200000 1800000"},
      {"sys/class/thermal/cooling_device0/type", "cpufreq-cpu0"},
      {"sys/class/thermal/cooling_device1/type", "pwm-fan"},
      {"sys/class/thermal/cooling_device1/cur_state", "3"}};
  EXPECT_EQ(summary(findings_with(arm, 1200)), "problem:cpu_frequency");
  EXPECT_EQ(summary(findings_with(arm, 1800)), "");
  arm["sys/class/thermal/cooling_device0/cur_state"] = "1";
  EXPECT_THAT(findings_with(arm, 1200).at(0).evidence, testing::HasSubstr("too hot"));
}

TEST(DoctorRules, SeeARaspberryPisSupplyAndAJetsonsMode) {
  const char* pi = "sys/devices/platform/soc/soc:firmware/get_throttled";
  EXPECT_EQ(summary(findings_with({{pi, "0"}}, 0)), "");
  EXPECT_EQ(summary(findings_with({{pi, "50005"}}, 0)), "problem:undervoltage");
  EXPECT_EQ(summary(findings_with({{pi, "50000"}}, 0)), "warning:undervoltage");
  EXPECT_EQ(summary(findings_with({{pi, "80008"}}, 0)), "warning:cpu_frequency");
  EXPECT_EQ(summary(findings_with({{"sys/class/hwmon/hwmon1/name", "rpi_volt"},
                                   {"sys/class/hwmon/hwmon1/in0_lcrit_alarm", "1"}},
                                  0)),
            "problem:undervoltage");

  const auto advice = [](const char* status, const std::vector<std::string>& modes) {
    std::string conf = "# < POWER_MODEL ID=id_num NAME=mode_name >\n";
    for (size_t id = 0; id < modes.size(); ++id)
      conf += fmt::format("< POWER_MODEL ID={} NAME={} >\nCPU_ONLINE CORE_0 1\n", id, modes[id]);
    const auto found =
        findings_with({{"var/lib/nvpmodel/status", status}, {"etc/nvpmodel.conf", conf}}, 0);
    return found.empty() ? "" : found[0].advice.substr(0, found[0].advice.find(','));
  };
  EXPECT_EQ(advice("pmode:0001 fmode:quiet", {"MAXN", "5W"}), "run sudo nvpmodel -m 0");
  EXPECT_EQ(advice("pmode:0000", {"MAXN", "5W"}), "");
  EXPECT_EQ(advice("pmode:0000", {"15W", "7W"}), "");
  EXPECT_EQ(advice("pmode:0000", {"15W", "25W", "MAXN_SUPER"}), "run sudo nvpmodel -m 2");
  EXPECT_EQ(advice("pmode:0001", {"MODE_15W_6CORE", "MODE_20W_2CORE", "MODE_20W_6CORE"}),
            "run sudo nvpmodel -m 2");
}

TEST(DoctorRules, BlameTheFrameworkWhereTheHostIsFine) {
  Facts facts = with_a_gpu();
  facts.system.best_isa = facts.choices.isa = "avx2";
  facts.python = {"3.12.1",
                  {{.name = "TensorFlow",
                    .version = "2.16.1",
                    .failure = "",
                    .built_for_gpu = true,
                    .gpu = "a card",
                    .trains_on_gpu = true,
                    .isa = "",
                    .isa_limit = "",
                    .threads = facts.system.available_cores,
                    .images_per_sec = 1e5}}};
  check(facts, {{[](F f) { f.python.frameworks.clear(); }, "warning:no_framework"},
                {[](F f) { f.python.frameworks[0].failure = "no libcudnn"; },
                 "problem:framework_broken"}});
  FrameworkFacts& framework = facts.python.frameworks[0];
  framework.gpu = "";
  framework.trains_on_gpu = false;
  EXPECT_EQ(verdict_on(judge(facts)), "The host is fine; your TensorFlow is running on the CPU.");
  facts.system.debug_build = true;
  EXPECT_THAT(verdict_on(judge(facts)), testing::StartsWith("This host trains slower"));

  Facts without_card = recorded();
  without_card.python = facts.python;
  check(without_card,
        {{[](F f) { f.python.frameworks[0].threads = 64; }, "warning:framework_threads"},
         {[](F f) { f.python.frameworks[0].isa_limit = "generic"; }, "warning:framework_isa"},
         {[](F f) { f.python.frameworks[0].images_per_sec = 900; }, "warning:framework_slow"}});
}

TEST(DoctorRules, NameEachCauseOnTheHost) {
  check(recorded(),
        {{[](F f) { f.system.best_isa = f.choices.isa = "avx"; }, "warning:no_avx2"},
         {[](F f) {
            f.system.best_isa = f.choices.isa = "generic", f.system.cpu = "Common KVM processor";
          },
          "problem:isa_capped warning:no_avx2"},
         {[](F f) { f.system.best_isa = f.choices.isa = "sse41", f.system.avx2_is_hidden = true; },
          "problem:isa_capped warning:no_avx2"},
         {[](F f) { f.system.variables["DNNL_MAX_CPU_ISA"] = "SSE41", f.cpu.cap_slowdown = 3; },
          "problem:isa_capped"},
         {[](F f) { f.system.cores = f.system.cores_in_mask = 96, f.system.cpu_quota = 2.65; },
          "warning:cpu_quota"},
         {[](F f) { f.system.cpu_quota = f.cpu.granted_share = 0.5; }, "problem:cpu_quota"},
         {[](F f) {
            f.system.variables["OMP_NUM_THREADS"] = "8,2", f.cpu.oversubscription_slowdown = 45;
          },
          "problem:thread_oversubscription"},
         {[](F f) { f.cpu.granted_share = 0.6; }, "problem:cpu_contention"},
         {[](F f) { f.cpu.stolen_share = 0.15; }, "warning:cpu_contention"},
         {[](F f) { set_clock(f, "intel_cpufreq", "powersave", 800); }, "problem:cpu_frequency"},
         {[](F f) { set_clock(f, "acpi-cpufreq", "performance", 1200); }, "problem:cpu_frequency"},
         {[](F f) { f.system.numa_nodes = 4, f.system.numa_nodes_without_memory = 2; },
          "warning:numa"},
         {[](F f) { f.system.free_bytes = 200 << 20; }, "problem:low_memory"},
         {[](F f) { f.cpu.swapped_bytes_per_sec = 50e6; }, "problem:swapping"},
         {[](F f) { f.system.debug_build = true; }, "problem:debug_build"},
         {[](F f) { f.system.nvidia_cards = 1; }, "problem:gpu_unusable"},
         {[](F f) {
            f.input = {"resnet50", 2500, 1923};
          },
          "warning:input_bound"},
         {[](F f) { f.cpu.ceiling_gflops *= 10; }, "warning:low_efficiency"},
         {[](F f) {
            f.cpu.granted_share = 0.7, f.input = {"resnet50", 900, 100},
            f.system.free_bytes = 1 << 29;
          },
          "problem:input_bound problem:cpu_contention warning:low_memory"}});
}

TEST(DoctorRules, NameEachCauseOnTheGpu) {
  check(
      with_a_gpu(),
      {{[](F f) { f.gpu.launch_seconds = 25e-6, f.gpu.small_step_seconds_without_graph = 600e-6; },
        "warning:gpu_host_bound"},
       {[](F f) { f.gpu.state.clock_mhz = 900, f.gpu.state.clock_reasons = 0x40; },
        "problem:gpu_throttled"},
       {[](F f) { f.gpu.state = {1000, 1410, 240, 400, 400, 60, kPowerCap}; },
        "problem:gpu_throttled"},
       {[](F f) { f.gpu.state = {1500, 1800, 150, 150, 250, 60, kPowerCap}; },
        "warning:gpu_throttled"},
       {[](F f) {
          f.gpu.peer_access = {{true, false}, {true, true}};
        },
        "warning:gpu_peer_access"},
       {[](F f) { f.gpu.why_no_all_reduce = "NCCL failed"; }, "problem:gpu_peer_access"},
       {[](F f) { f.gpu.state.link_generation = 2, f.gpu.copy_gb_per_sec = 6.5; },
        "problem:pcie_link"},
       {[](F f) { f.gpu.copy_gb_per_sec = 6.5; }, "warning:pcie_link"}});
}

TEST(DoctorRules, RaiseNoFalseAlarm) {
  check(
      with_a_gpu(),
      {{[](F f) { set_clock(f, "intel_pstate", "powersave", 2900); }, ""},
       {[](F f) { set_clock(f, "amd-pstate-epp", "powersave", 3900); }, ""},
       {[](F f) { f.system.variables["ONEDNN_MAX_CPU_ISA"] = "DEFAULT"; }, ""},
       {[](F f) { f.system.variables["ONEDNN_MAX_CPU_ISA"] = "AVX512_CORE"; }, ""},
       {[](F f) { f.system.variables["OMP_NUM_THREADS"] = "1"; }, ""},
       {[](F f) { f.system.numa_nodes = 2; }, ""},
       {[](F f) { f.system.other_running_tasks = 3; }, ""},  // gone by the time of the measurement
       {[](F f) { f.gpu.state.clock_mhz = 1400, f.gpu.state.clock_reasons = kPowerCap; }, ""},
       {[](F f) {
          f.gpu.peer_access = {{true, true}, {true, true}};
        },
        ""},
       {[](F f) { f.gpu.state = {}; }, ""}});
  EXPECT_EQ(summary(judge({})), "");
}

// What the doctor says under that id, once the facts are changed.
std::string words_on(const char* id, void (*plant)(F)) {
  Facts facts = with_a_gpu();
  plant(facts);
  for (const Finding& finding : judge(facts)) {
    if (finding.id != id) continue;
    EXPECT_TRUE(finding.slowdown == 0 || finding.slowdown > 1) << id;
    return fmt::format("{}: {}; {}; {}", kSeverityNames[static_cast<size_t>(finding.severity)],
                       finding.evidence, finding.cost, finding.advice);
  }
  return "";
}

TEST(DoctorRules, AdviseNothingThatTheirMeasurementsSpeakAgainst) {
  struct Advice {
    const char* id;
    void (*plant)(F);
    const char* said;
    const char* unsaid;
  };
  const Advice cases[] = {
      {"thread_oversubscription",
       [](F f) { f.choices.threads = 8, f.cpu.oversubscription_slowdown = 1.01; },
       "info:", "use --threads"},
      {"thread_oversubscription",
       [](F f) {
         f.system.variables["OMP_NUM_THREADS"] = "8", f.cpu.oversubscription_slowdown = 0.4;
         f.cpu.granted_share = 0.5;
       },
       "when the host is quiet", "set OMP_NUM_THREADS"},
      {"isa_capped", [](F f) { f.choices.isa = "avx2", f.cpu.cap_slowdown = 0.9; }, "no faster",
       "leave out"},
      {"no_avx2",
       [](F f) {
         f.system.best_isa = f.choices.isa = "sse41", f.system.avx2_is_hidden = true;
         f.system.hypervisor = false;
       },
       "noxsave", "newer CPU"},
      {"cpu_contention", [](F f) { f.choices.threads = 1, f.cpu.granted_share = 0.5; }, "stop it",
       "fewer --threads"},
      {"low_efficiency", [](F f) { f.choices.threads = 1, f.cpu.ceiling_gflops *= 10; },
       "--profile", "many cores"},
      {"gpu_host_bound",
       [](F f) {
         f.gpu.round_trip_seconds = 48e-6, f.gpu.small_step_seconds_without_graph = 50e-6;
       },
       "75% of that step", "CUDA graphs"},
      {"gpu_host_bound", [](F f) { f.gpu.small_step_seconds_without_graph = 600e-6; },
       "CUDA graphs", "a faster GPU will not"},
      {"gpu_throttled", [](F f) { f.gpu.state = {900, 1800, 90, 200, 300, 60, kPowerCap}; },
       "power policy", "raise the limit"},
      {"pcie_link", [](F f) { f.gpu.state.link_generation = 1; }, "info:", "reseat"},
      {"pcie_link", [](F f) { f.gpu.copy_gb_per_sec = 6.5; }, "chipset", "16 lanes"},
      {"gpu_peer_access",
       [](F f) {
         f.gpu.peer_access = {{true, false}, {false, true}};
       },
       "raise the batch", "--gpu_indices"}};
  for (const Advice& each : cases) {
    EXPECT_THAT(words_on(each.id, each.plant),
                testing::AllOf(testing::HasSubstr(each.said),
                               testing::Not(testing::HasSubstr(each.unsaid))));
  }
  check(with_a_gpu(),
        {{[](F f) { set_clock(f, "intel_cpufreq", "powersave", 4700); }, ""},
         {[](F f) { set_clock(f, "acpi-cpufreq", "ondemand", 3500), f.system.allowed_mhz = 1200; },
          ""},
         {[](F f) { f.gpu.state = {1500, 1800, 250, 0, 250, 60, kPowerCap}; }, ""}});
}

TEST(DoctorRules, ARunOnAGpuIsNotWarnedOfTheCpusArithmetic) {
  Facts facts = recorded();
  facts.system.best_isa = facts.choices.isa = "avx";
  EXPECT_EQ(summary(warnings_for_a_run(facts, false)), "warning:no_avx2");
  EXPECT_EQ(summary(warnings_for_a_run(facts, true)), "");
}

TEST(DoctorContrast, FindsThePartThatDiffers) {
  const Case cases[] = {
      {[](F /*f*/) {}, "none"},
      {[](F f) {
         f.cpu.training[1].images_per_sec /= 2, f.cpu.ceiling_gflops /= 2.4,
             f.cpu.step_seconds *= 1.9;
       },
       "arithmetic"},
      {[](F f) { f.cpu.training[1].images_per_sec /= 2, f.cpu.memory_gb_per_sec /= 3; }, "memory"},
      {[](F f) { f.cpu.training[0].images_per_sec /= 2, f.cpu.step_seconds += 1e-3; }, "host_cost"},
      {[](F f) { f.cpu.training[0].images_per_sec /= 2, f.cpu.memory_gb_per_sec *= 2; },
       "unexplained"},
      {[](F f) {
         f.gpu.training[0].images_per_sec /= 2, f.gpu.launch_seconds *= 3, f.gpu.matrix_gflops *= 5;
       },
       "host_cost"},
      {[](F f) { f.gpu.training[0].images_per_sec /= 2, f.gpu.matrix_gflops /= 3; }, "gpu"},
      {[](F f) { f.gpu = {}; }, "gpu"}};
  for (const Case& each : cases) {
    Facts here = with_a_gpu();
    each.plant(here);
    EXPECT_EQ(contrast(here, with_a_gpu()).cause, each.expected) << "case " << &each - cases;
  }
}

void slow_down(F f, double times) {
  for (TrainingRate& rate : f.cpu.training) rate.images_per_sec /= times, rate.gflops /= times;
}

TEST(DoctorContrast, NamesOnlyACauseThatIsLargeEnough) {
  const Case cases[] = {
      {[](F f) { slow_down(f, 2), f.cpu.step_seconds *= 2; }, "unexplained"},
      {[](F f) { slow_down(f, 8), f.cpu.ceiling_gflops /= 1.5; }, "unexplained"},
      {[](F f) { slow_down(f, 8), f.cpu.memory_gb_per_sec /= 1.5; }, "unexplained"},
      {[](F f) { slow_down(f, 8), f.cpu.granted_share = 0.85; }, "unexplained"},
      {[](F f) { f.gpu.training[0].images_per_sec /= 900, f.gpu.launch_seconds *= 3; },
       "unexplained"},
      {[](F f) { f.gpu.training[0].images_per_sec /= 9, f.gpu.matrix_gflops /= 1.5; },
       "unexplained"},
      {[](F f) { slow_down(f, 20), f.cpu.granted_share = 0.75; }, "contention"},
      {[](F f) { slow_down(f, 1.5), f.cpu.stolen_share = 0.3; }, "contention"},
      // Other work lowers the ceiling too, but does not hide a CPU that really is slower.
      {[](F f) { slow_down(f, 2), f.cpu.granted_share = 0.5, f.cpu.ceiling_gflops /= 2.1; },
       "contention"},
      {[](F f) { slow_down(f, 8), f.cpu.granted_share = 0.6, f.cpu.ceiling_gflops /= 9; },
       "arithmetic"},
      {[](F f) { f.cpu.granted_share = 0.5; }, "none"}};
  for (const Case& each : cases) {
    Facts slow = with_a_gpu();
    each.plant(slow);
    EXPECT_EQ(contrast(slow, with_a_gpu()).cause, each.expected) << "case " << &each - cases;
    EXPECT_EQ(contrast(with_a_gpu(), slow).cause, each.expected) << "case " << &each - cases;
  }
}

TEST(DoctorContrast, ClaimsNoMoreThanWasTimed) {
  Facts slow_gpu = with_a_gpu();
  slow_gpu.gpu.training[0].images_per_sec = recorded().cpu.training[0].images_per_sec;
  EXPECT_EQ(contrast(slow_gpu, recorded()).cause, "none");
  Facts untimed = recorded();
  slow_down(untimed, INFINITY);
  EXPECT_THAT(contrast(untimed, recorded()).explanation,
              testing::Contains(testing::HasSubstr("No model was timed on both")));
}

TEST(DoctorFacts, SurviveJson) {
  const auto json = facts_to_json(with_a_gpu());
  EXPECT_EQ(facts_to_json(facts_from_json(json)), json);
  EXPECT_EQ(facts_from_json(json).gpu.state.max_link_width, 16);
}

std::vector<std::string> ids_of(const Facts& facts) {
  std::vector<std::string> ids;
  for (const Finding& finding : judge(facts)) ids.push_back(finding.id);
  return ids;
}

TEST(DoctorRules, DoNotDenyACardThatWslMayHide) {
  Facts facts = recorded();
  EXPECT_THAT(ids_of(facts), testing::Contains("no_gpu"));
  facts.system.wsl = true;
  EXPECT_THAT(ids_of(facts), testing::ElementsAre("gpu_unknown"));
  facts.system.nvidia_cards = 1;
  EXPECT_THAT(ids_of(facts), testing::ElementsAre("gpu_unusable"));
}

TEST(DoctorRules, KnowAPowerCpuAndItsSiblings) {
  Facts facts = with_a_gpu();
  SystemFacts& system = facts.system;
  system.cpu = "POWER9", system.best_isa = facts.choices.isa = "vsx";
  system.variables["ONEDNN_MAX_CPU_ISA"] = "AVX2";
  system.threads_per_core = 4;
  system.cores = system.cores_in_mask = system.available_cores = facts.choices.threads = 160;
  const std::vector<Finding> findings = judge(facts);
  const auto smt = std::ranges::find(findings, "smt", &Finding::id);
  ASSERT_NE(smt, findings.end());
  EXPECT_EQ(smt->evidence, "the POWER9 runs SMT4: its 160 logical cores are 40 physical ones");
  EXPECT_EQ(summary(findings), "");

  system.cpu = "POWER8", system.best_isa = facts.choices.isa = "generic";
  EXPECT_EQ(summary(judge(facts)), "");
  facts.choices.threads = 40;
  EXPECT_THAT(ids_of(facts), testing::Not(testing::Contains("smt")));
}

TEST(DoctorFacts, NameCpusThatHaveNoCpuid) {
  const test::TemporaryFolder folder;
  const auto name_in = [&](const std::string& text) {
    folder.write("cpuinfo", text);
    return cpu_name_in(folder.path("cpuinfo"));
  };
  EXPECT_EQ(name_in("processor\t: 0\ncpu\t\t: POWER9, altivec supported\n"), "POWER9");
  EXPECT_EQ(name_in("cpu\t\t: POWER9 (architected), altivec supported\n"), "POWER9");
  EXPECT_EQ(name_in("CPU implementer\t: 0x41\nCPU part\t: 0xd08\n"), "Arm CPU 0x41/0xd08");
  EXPECT_EQ(name_in("cpu family\t: 25\n"), "");
}

TEST(DoctorFacts, FindTheCardThatWindowsLendsToWsl) {
  const test::TemporaryFolder root;
  for (const char* folder : {"proc/sys/kernel", "usr/lib/wsl/lib"})
    std::filesystem::create_directories(root.path(folder));
  EXPECT_FALSE(read_system_facts(root.path()).wsl);
  root.write("proc/sys/kernel/osrelease", "5.15.167.4-microsoft-standard-WSL2\n");
  EXPECT_TRUE(read_system_facts(root.path()).wsl);
  EXPECT_EQ(read_system_facts(root.path()).nvidia_cards, 0);
  root.write("usr/lib/wsl/lib/libcuda.so.1", "");
  EXPECT_EQ(read_system_facts(root.path()).nvidia_cards, 1);
}

TEST(DoctorFacts, AreReadFromProcAndSys) {
  const test::TemporaryFolder root;
  const auto write = [&](const std::string& name, const std::string& text) {
    std::filesystem::create_directories(std::filesystem::path(root.path(name)).parent_path());
    root.write(name, text + "\n");
  };
  for (const int core : cores_in_affinity_mask()) {
    const std::string folder = fmt::format("sys/devices/system/cpu/cpu{}/cpufreq/", core);
    write(folder + "../topology/thread_siblings", "00000000,000000f0");
    write(folder + "scaling_governor", "powersave");
    write(folder + "cpuinfo_max_freq", "3400000");
    write(folder + "scaling_cur_freq", "800000");
    write(fmt::format("sys/devices/system/node/node1/cpu{}", core), "");
  }
  write("sys/devices/system/node/node0/meminfo", "Node 0 MemTotal:   8000 kB");
  write("sys/devices/system/node/node1/meminfo", "\nNode 1 MemTotal:   0 kB");
  for (const std::string kind : {"0x030000", "0x040300"}) {  // a card, and its sound device
    write("sys/bus/pci/devices/" + kind + "/vendor", "0x10de");
    write("sys/bus/pci/devices/" + kind + "/class", kind);
  }
  write("proc/stat", "cpu  10 0 20 60 0 0 0 10 5 0\ncpu0 1 1 1 1 1 1 1 1 0 0\nprocs_running 4");
  write("proc/vmstat", "pswpin 2\npswpout 3");

  const SystemFacts facts = read_system_facts(root.path());
  EXPECT_EQ(facts.governor, "powersave");
  EXPECT_EQ(facts.max_mhz, 3400);
  EXPECT_EQ(current_mhz(root.path()), 800);
  EXPECT_EQ(facts.threads_per_core, 4);
  EXPECT_EQ(facts.numa_nodes, 1);
  EXPECT_EQ(facts.numa_nodes_without_memory, 1);
  EXPECT_EQ(facts.nvidia_cards, 1);
  EXPECT_EQ(facts.other_running_tasks, 3);
  const Counters counters = read_counters(root.path());
  EXPECT_EQ(counters.ticks, 100);
  EXPECT_EQ(counters.stolen_ticks, 10);
  EXPECT_EQ(counters.swapped_bytes, 5 * sysconf(_SC_PAGESIZE));
}

}  // namespace
}  // namespace enginebench::doctor
