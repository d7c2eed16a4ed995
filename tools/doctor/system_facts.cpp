#include "tools/doctor/system_facts.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <fstream>
#include <sstream>

#include "backends/cpu/affinity.h"
#include "core/names.h"
#include "runtime/host/cpu_identity.h"
#include "runtime/host/host_facts.h"
#include "runtime/host/resources.h"
#include "runtime/host/system_files.h"
#include "tools/doctor/board_facts.h"

namespace enginebench::doctor {
namespace {

namespace fs = std::filesystem;

constexpr const char* kThreadsVariable = "OMP_NUM_THREADS";
constexpr const char* kCapVariables[] = {"ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA",
                                         "MKL_ENABLE_INSTRUCTIONS", "ATEN_CPU_CAPABILITY"};

fs::path core_folder(const fs::path& root, int core) {
  return root / fmt::format("sys/devices/system/cpu/cpu{}", core);
}

double megahertz(const fs::path& file) {
  return static_cast<double>(read_number(file).value_or(0)) / 1000;
}

// The clock that all cores should keep up under load. Each driver tells it in its own way.
double base_mhz_of(const fs::path& core) {
  // intel_pstate's, and POWER's.
  for (const char* name : {"base_frequency", "cpuinfo_nominal_freq"}) {
    if (const double mhz = megahertz(core / "cpufreq" / name); mhz > 0) return mhz;
  }
  // amd-pstate and Arm's servers.
  if (const auto mhz = read_number(core / "acpi_cppc/nominal_freq"); mhz > 0)
    return static_cast<double>(mhz.value_or(0));
  // acpi-cpufreq and Arm's boards list their clocks, without boost.
  std::ifstream list(core / "cpufreq/scaling_available_frequencies");
  int64_t highest = 0;
  for (int64_t khz = 0; list >> khz;) highest = std::max(highest, khz);
  return static_cast<double>(highest) / 1000;
}

void read_frequency(const fs::path& root, int core, SystemFacts& facts) {
  const fs::path folder = core_folder(root, core) / "cpufreq";
  facts.governor = read_word(folder / "scaling_governor");
  facts.frequency_driver = read_word(folder / "scaling_driver");
  facts.max_mhz = megahertz(folder / "cpuinfo_max_freq");
  facts.allowed_mhz = megahertz(folder / "scaling_max_freq");
  facts.base_mhz = base_mhz_of(core_folder(root, core));
}

// Every run looks at this, and hwloc would read some thirty files for each core to tell.
void read_numa(const fs::path& root, const std::vector<int>& cores, SystemFacts& facts) {
  std::error_code ignored;
  for (const auto& node : fs::directory_iterator(root / "sys/devices/system/node", ignored)) {
    const std::string name = node.path().filename();
    const auto holds = [&](int core) {
      return fs::exists(node.path() / fmt::format("cpu{}", core), ignored);
    };
    if (!name.starts_with("node") || std::ranges::none_of(cores, holds)) continue;
    ++facts.numa_nodes;
    const std::string key = fmt::format("Node {} MemTotal", name.substr(4));
    if (read_number_entry(node.path() / "meminfo", key) == 0) ++facts.numa_nodes_without_memory;
  }
}

// The file has a mask in hexadecimal, with commas between its words.
int count_siblings(const fs::path& root, int core) {
  int count = 0;
  for (const char digit : read_word(core_folder(root, core) / "topology/thread_siblings"))
    count += std::popcount(std::strtoul(std::string(1, digit).c_str(), nullptr, 16));
  return count;
}

}  // namespace

std::optional<Isa> isa_named(const std::string& value) {
  const std::string name = lower_case(value);
  if (name.starts_with("avx512") || name.starts_with("avx10")) return Isa::avx512;
  if (name.starts_with("avx2")) return Isa::avx2;
  if (name == "avx") return Isa::avx;
  if (name.starts_with("sse4")) return Isa::sse41;
  if (name == "neon") return Isa::neon;
  if (name == "vsx") return Isa::vsx;
  if (name == "generic") return Isa::generic;
  return std::nullopt;
}

SystemFacts read_system_facts(const fs::path& root) {
  SystemFacts facts;
  const CpuIdentity identity = identify_cpu();
  const Isa best = usable_isas().back();
  facts.cpu = identity.name;
  facts.best_isa = name_of(best);
  facts.avx2_is_hidden = identity.should_have_avx2 && best < Isa::avx2;
  facts.hypervisor = identity.hypervisor;

  const std::vector<int> cores = cores_in_affinity_mask();
  facts.cores = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
  facts.threads_per_core = count_siblings(root, cores.front());
  facts.cores_in_mask = static_cast<int>(cores.size());
  facts.available_cores = available_cores();
  facts.cpu_quota = cpu_quota(root).value_or(0);
  facts.other_running_tasks = count_other_running_tasks(std::chrono::milliseconds(3), root);
  const auto record = [&](const char* name) {
    if (const char* value = std::getenv(name)) facts.variables[name] = value;
  };
  record(kThreadsVariable);
  std::ranges::for_each(kCapVariables, record);

  read_frequency(root, cores.front(), facts);
  facts.board = read_board_facts(root);
  read_numa(root, cores, facts);
  facts.memory_bytes = total_memory();
  facts.free_bytes = free_memory(root);
#if !defined(__OPTIMIZE__) || defined(__SANITIZE_ADDRESS__)
  facts.debug_build = true;
#endif
  facts.wsl = runs_under_wsl(root);
  facts.nvidia_cards = count_nvidia_cards(root);
  facts.nvidia_driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD) != nullptr;
  return facts;
}

double current_mhz(const fs::path& root) {
  const std::vector<int> cores = cores_in_affinity_mask();
  double sum = 0;
  for (const int core : cores)
    sum += megahertz(core_folder(root, core) / "cpufreq/scaling_cur_freq");
  return sum / static_cast<double>(cores.size());
}

Counters read_counters(const fs::path& root) {
  constexpr int kFieldsUpToSteal = 8;
  Counters counters;
  std::istringstream fields(read_entry(root / "proc/stat", "cpu").value_or(""));
  for (int i = 0; i < kFieldsUpToSteal && fields >> counters.stolen_ticks; ++i)
    counters.ticks += counters.stolen_ticks;
  for (const char* key : {"pswpin", "pswpout"}) {
    counters.swapped_bytes +=
        read_number_entry(root / "proc/vmstat", key).value_or(0) * sysconf(_SC_PAGESIZE);
  }
  return counters;
}

std::optional<IsaCap> find_isa_cap(const Facts& facts) {
  const auto best = isa_named(facts.system.best_isa);
  std::optional<IsaCap> cap;
  const auto consider = [&](const std::string& name, const std::string& value, bool binds_us) {
    // PyTorch's name for its kernels without vectors; oneDNN's for no cap.
    const bool is_plain = name == "ATEN_CPU_CAPABILITY" && lower_case(value) == "default";
    const auto isa = is_plain ? Isa::generic : isa_named(value);
    if (best >= Isa::neon && isa != Isa::generic) return;  // a cap for x86 means nothing here
    if (best && isa && *isa < (cap ? cap->isa : *best)) cap = {name + "=" + value, *isa, binds_us};
  };
  consider("--isa", facts.choices.isa, true);
  for (const auto& [name, value] : facts.system.variables) consider(name, value, false);
  return cap;
}

int threads_asked_for(const Facts& facts) {
  const SystemFacts& system = facts.system;
  if (facts.choices.threads > system.available_cores) return facts.choices.threads;
  const auto entry = system.variables.find(kThreadsVariable);
  if (entry == system.variables.end()) return 0;
  return static_cast<int>(
      std::clamp(std::strtol(entry->second.c_str(), nullptr, 10), 0L, 1L << 20));
}

}  // namespace enginebench::doctor
