#include <fmt/format.h>

#include <algorithm>

#include "core/names.h"
#include "tools/doctor/findings.h"
#include "tools/doctor/system_facts.h"

namespace enginebench::doctor {
namespace {

using Result = std::optional<Finding>;

// For a setting that was timed with and without. It is a fault only if it cost something.
Finding timed_setting(const Facts& facts, const char* id, const std::string& evidence,
                      const std::string& remedy, double slowdown) {
  if (slowdown <= 0) return {id, Severity::warning, evidence, "not measured", remedy};
  if (slowdown < kLeastGain) {
    return {id, Severity::info, evidence, "none: mnist_mlp trains no faster without it (measured)",
            contention_in(facts).is_noticeable()
                ? "run the doctor again when the host is quiet, as other work can hide the cost"
                : "nothing for this model; judge it on your own with compare"};
  }
  return {id,
          slowdown >= 1.3 ? Severity::problem : Severity::warning,
          evidence,
          fmt::format("mnist_mlp trains {:.2f} times as fast without it (measured)", slowdown),
          remedy,
          slowdown};
}

bool lacks_avx2(const SystemFacts& system) {
  if (lower_case(system.cpu).starts_with("power")) return false;  // POWER8 runs the generic kernels
  return system.best_isa == "generic" || system.best_isa == "sse41" || system.best_isa == "avx";
}

constexpr const char* kCostOfNoAvx2 =
    "AVX2 with FMA usually doubles the arithmetic of a core (not measurable here)";

const char* way_to_avx2(const SystemFacts& system) {
  if (system.avx2_is_hidden) {
    return system.hypervisor
               ? "set the virtual machine's CPU type to host, and boot without noxsave"
               : "boot without noxsave, and see that the firmware leaves AVX on";
  }
  return system.hypervisor ? "set this virtual machine's CPU type to host. If it is already, no "
                             "reinstall or rebuild helps; train on a GPU or a newer CPU"
                           : "no reinstall or rebuild helps; train on a GPU or a newer CPU";
}

Result no_avx2(const Facts& facts) {
  if (!lacks_avx2(facts.system)) return {};
  return Finding{"no_avx2", Severity::warning,
                 fmt::format("the {} offers {}, but no AVX2 with FMA", facts.system.cpu,
                             facts.system.best_isa),
                 kCostOfNoAvx2, way_to_avx2(facts.system)};
}

Result hidden_isa(const Facts& facts) {
  const SystemFacts& system = facts.system;
  const bool is_stand_in = system.hypervisor && (system.cpu.starts_with("QEMU Virtual CPU") ||
                                                 system.cpu.starts_with("Common KVM"));
  if (!lacks_avx2(system) || !(is_stand_in || system.avx2_is_hidden)) return {};
  return Finding{"isa_capped", Severity::problem,
                 is_stand_in ? fmt::format("the hypervisor shows a {}, which hides the real CPU's "
                                           "instruction sets",
                                           system.cpu)
                             : fmt::format("the {} has AVX2, but the hypervisor or the kernel has "
                                           "turned it off",
                                           system.cpu),
                 kCostOfNoAvx2, way_to_avx2(system)};
}

Result capped_isa(const Facts& facts) {
  const auto cap = find_isa_cap(facts);
  if (!cap) return {};
  return timed_setting(
      facts, "isa_capped",
      fmt::format("{} holds {} below this CPU's {}", cap->setting,
                  cap->binds_us ? "the kernels" : "frameworks, though not enginebench,",
                  facts.system.best_isa),
      cap->binds_us ? "leave out --isa" : "unset the variable", facts.cpu.cap_slowdown);
}

Result fewer_cores(const Facts& facts) {
  const SystemFacts& system = facts.system;
  const bool by_quota = system.cpu_quota > 0 && system.cpu_quota < system.cores_in_mask;
  const double usable = by_quota ? system.cpu_quota : system.cores_in_mask;
  if (usable <= 0 || usable >= system.cores) return {};
  const double slowdown = system.cores / usable;
  return Finding{
      "cpu_quota",
      usable < 1 ? Severity::problem : Severity::warning,
      fmt::format("{} allows {:g} of the host's {} cores",
                  by_quota ? "a container's CPU quota" : "the affinity mask", usable, system.cores),
      fmt::format("all cores would be up to {:.1f} times as fast (estimated)", slowdown),
      by_quota ? fmt::format("raise the quota (docker run --cpus). Frameworks count all cores, so "
                             "give them OMP_NUM_THREADS={}",
                             system.available_cores)
               : "start without taskset or --cpuset-cpus, unless that is meant",
      slowdown};
}

Result too_many_threads(const Facts& facts) {
  const int cores = facts.system.available_cores;
  const int threads = threads_asked_for(facts);
  if (cores == 0 || threads <= cores) return {};
  const bool by_flag = threads == facts.choices.threads;
  return timed_setting(
      facts, "thread_oversubscription",
      by_flag ? fmt::format("{} threads share {} available cores", threads, cores)
              : fmt::format("OMP_NUM_THREADS makes frameworks, though not enginebench, run {} "
                            "threads on {} available cores",
                            threads, cores),
      fmt::format("{}={}", by_flag ? "use --threads" : "set OMP_NUM_THREADS", cores),
      facts.cpu.oversubscription_slowdown);
}

// Such as ": ffmpeg (pid 12, 1.0 cores)", or nothing.
std::string names_of(const std::vector<Neighbour>& neighbours) {
  std::string text;
  for (const Neighbour& each : neighbours) {
    text += fmt::format(
        "{} {} (pid {}{}, {:.1f} cores)", text.empty() ? ":" : ",", each.name, each.pid,
        each.processes > 1 ? fmt::format(" and {} more", each.processes - 1) : "", each.cores);
  }
  return text;
}

Result contention(const Facts& facts) {
  const SystemFacts& system = facts.system;
  const Contention found = contention_in(facts);
  const auto [threads, share] = found;
  const std::string names = names_of(system.neighbours);
  const std::string advice =
      fmt::format("{}{}",
                  names.empty() ? "find the other work with top, outside any container, and stop it"
                                : "stop that work or wait for it",
                  threads > 1 ? ", or use fewer --threads" : "");
  if (facts.cpu.granted_share == 0) {
    if (!is_crowded(facts)) return {};
    return Finding{
        "cpu_contention", Severity::warning,
        fmt::format("other tasks keep {} of the {} cores busy{}",
                    std::min(system.other_running_tasks, system.cores), system.cores, names),
        "not measured", advice};
  }
  if (!found.is_noticeable()) return {};
  const bool by_hypervisor = facts.cpu.stolen_share > (1 - share) / 2;
  return Finding{
      "cpu_contention",
      share < 0.8 ? Severity::problem : Severity::warning,
      fmt::format("{} busy threads got {:.0f}% of their cores' time; {} took the rest{}", threads,
                  100 * share, by_hypervisor ? "other guests of the hypervisor" : "other processes",
                  by_hypervisor ? "" : names),
      fmt::format("at least {:.2f} times slower (measured), and more where threads wait for each "
                  "other",
                  1 / share),
      by_hypervisor ? "move to dedicated cores; a burstable instance may be out of credit" : advice,
      1 / share};
}

Result undervoltage(const Facts& facts) {
  const BoardFacts& board = facts.system.board;
  if (!board.undervoltage && !board.had_undervoltage) return {};
  return Finding{"undervoltage", board.undervoltage ? Severity::problem : Severity::warning,
                 board.undervoltage
                     ? "this Raspberry Pi gets too low a voltage"
                     : "this Raspberry Pi has had too low a voltage since it started",
                 "its firmware lowers the clock for as long as that lasts (not measured)",
                 "use the board's own power supply and a short cable, and power motors separately"};
}

bool is_in_low_power_mode(const BoardFacts& board) {
  return !board.power_mode.empty() && board.power_mode != board.best_power_mode;
}

Result power_mode(const Facts& facts) {
  const BoardFacts& board = facts.system.board;
  if (!is_in_low_power_mode(board)) return {};
  return Finding{"power_mode", Severity::warning,
                 fmt::format("this Jetson is in power mode {}, and also has {}", board.power_mode,
                             board.best_power_mode),
                 "lower clocks for the CPU and the GPU, and perhaps fewer cores (not measured)",
                 fmt::format("run sudo nvpmodel -m {}, if its supply and cooling allow",
                             board.best_power_mode_id)};
}

Result frequency(const Facts& facts) {
  const SystemFacts& system = facts.system;
  const double loaded = facts.cpu.loaded_mhz;
  // The highest clock is one core's boost, which all cores together need not come near.
  const double usual = system.base_mhz > 0 ? system.base_mhz : system.max_mhz / 2;
  const auto finding = [&](const std::string& cause, double mhz, const char* advice) {
    const bool is_low = mhz > 0 && mhz < 0.8 * usual;
    const double highest = std::max(system.max_mhz, usual);
    const double slowdown = mhz > 0 && mhz < highest ? highest / mhz : 0;
    return Finding{"cpu_frequency",
                   is_low ? Severity::problem : Severity::warning,
                   cause,
                   slowdown > 0
                       ? fmt::format("{:.0f} of {:.0f} MHz: up to {:.1f} times slower (estimated)",
                                     mhz, highest, slowdown)
                       : "not measured",
                   advice,
                   slowdown};
  };
  // A Raspberry Pi's kernel reports the clock that it asked for, and not the one that it got.
  if (system.board.too_hot) {
    return finding("the CPU is too hot, so its clock is lowered", loaded < usual ? loaded : 0,
                   "clean the fan, or add one or a heat sink");
  }
  if (system.board.undervoltage || is_in_low_power_mode(system.board)) return {};
  // Whatever the settings say, they hold nothing down if the loaded cores ran at full speed.
  const double full = system.base_mhz > 0 ? system.base_mhz : 0.9 * system.max_mhz;
  if (full > 0 && loaded >= full) return {};
  // These drivers choose the clock themselves, and call their normal mode powersave.
  const bool driver_decides =
      system.frequency_driver == "intel_pstate" || system.frequency_driver.ends_with("epp");
  if (system.governor == "powersave" && !driver_decides) {
    return finding(
        fmt::format("the powersave governor of {} keeps the lowest clock", system.frequency_driver),
        loaded, "run cpupower frequency-set -g performance as root");
  }
  if (system.allowed_mhz > 0 && system.allowed_mhz < 0.9 * usual &&
      loaded < 1.1 * system.allowed_mhz) {
    return finding("scaling_max_freq limits the clock", system.allowed_mhz,
                   "plug in the charger, choose a faster power profile, or raise that limit");
  }
  if (loaded > 0 && loaded < 0.8 * usual && facts.choices.threads >= system.cores_in_mask) {
    return finding("the clock stays low under load", loaded,
                   "check the cooling and the power supply, and the firmware's power mode");
  }
  return {};
}

Result numa(const Facts& facts) {
  const SystemFacts& system = facts.system;
  if (system.numa_nodes_without_memory > 0) {
    return Finding{"numa", Severity::warning,
                   fmt::format("{} of the {} NUMA nodes in use have no memory of their own",
                               system.numa_nodes_without_memory, system.numa_nodes),
                   "their cores reach all data through another node (not measured)",
                   "spread the memory over all sockets, or keep to one node with numactl"};
  }
  if (system.numa_nodes < 2) return {};
  return Finding{"numa", Severity::info,
                 fmt::format("the threads span {} NUMA nodes", system.numa_nodes),
                 "small models are often faster on one node (not measured)",
                 "try numactl --cpunodebind=0 --membind=0, and judge it with compare"};
}

// With two threads to a core, as on x86, using both is seldom slower.
Result many_siblings(const Facts& facts) {
  const SystemFacts& system = facts.system;
  const int each = system.threads_per_core;
  if (each < 4 || facts.choices.threads <= system.cores / each) return {};
  return Finding{"smt", Severity::info,
                 fmt::format("the {} runs SMT{}: its {} logical cores are {} physical ones",
                             system.cpu, each, system.cores, system.cores / each),
                 "threads on one core share its vector units, so expect the speed of the physical "
                 "cores (not measured)",
                 fmt::format("find the best number with sweep --threads={},{},{}",
                             system.cores / each, 2 * system.cores / each, system.cores)};
}

}  // namespace

Contention contention_in(const Facts& facts) {
  const SystemFacts& system = facts.system;
  const int threads = std::min(facts.choices.threads, system.available_cores);
  if (facts.cpu.granted_share <= 0) return {threads};
  // A quota below one core takes time away too, and has a finding of its own.
  const double due = system.cpu_quota > 0 ? std::min(system.cpu_quota, 1.0) : 1;
  const double share = std::min(facts.cpu.granted_share / due, 1 - facts.cpu.stolen_share);
  return {threads, std::clamp(share, 0.01, 1.0)};
}

bool is_crowded(const Facts& facts) {
  const int others = facts.system.other_running_tasks;
  return others > 0 && others + contention_in(facts).threads > facts.system.cores;
}

void judge_cpu(const Facts& facts, std::vector<Finding>& findings) {
  for (const auto rule : {hidden_isa, no_avx2, capped_isa, fewer_cores, too_many_threads,
                          contention, undervoltage, power_mode, frequency, numa, many_siblings}) {
    if (Result finding = rule(facts)) findings.push_back(std::move(*finding));
  }
}

}  // namespace enginebench::doctor
