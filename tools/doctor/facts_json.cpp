#include "tools/doctor/facts_json.h"

#include <nlohmann/json.hpp>

#include "runtime/files/json.h"
#include "runtime/files/json_numbers.h"
#include "tools/doctor/findings.h"
#include "tools/results/result_file.h"

namespace enginebench::doctor {

namespace {

// A fact that an older release did not record keeps its default.
template <typename T>
void read(const SortedJson& json, const char* key, T& fact) {
  if constexpr (std::is_arithmetic_v<T> && !std::is_same_v<T, bool>) {
    fact = number_within<T>(json.value(key, SortedJson(fact)));
  } else {
    fact = json.value(key, fact);
  }
}

}  // namespace

#define READ(key) read(json, #key, facts.key);
#define WRITE(key) json[#key] = facts.key;
#define KEYS(Type, ...)                                           \
  void to_json(SortedJson& json, const Type& facts) {             \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(WRITE, __VA_ARGS__)) \
  }                                                               \
  void from_json(const SortedJson& json, Type& facts) {           \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(READ, __VA_ARGS__))  \
  }
KEYS(Neighbour, name, pid, processes, cores)
KEYS(BoardFacts, too_hot, undervoltage, had_undervoltage, power_mode, best_power_mode,
     best_power_mode_id)
KEYS(SystemFacts, cpu, best_isa, avx2_is_hidden, hypervisor, cores, cores_in_mask, available_cores,
     cpu_quota, other_running_tasks, variables, governor, frequency_driver, max_mhz, allowed_mhz,
     base_mhz, numa_nodes, numa_nodes_without_memory, memory_bytes, free_bytes, debug_build,
     nvidia_cards, nvidia_driver, threads_per_core, wsl, neighbours, board)
KEYS(Choices, device, isa, threads, why_no_gpu)
KEYS(Ceiling, isa, one_core_gflops, all_cores_gflops)
KEYS(TrainingRate, model, batch_size, images_per_sec, gflops, why_skipped, takes_tokens)
KEYS(Bf16Rate, isa, gflops, speedup)
KEYS(CpuFacts, ceilings, ceiling_gflops, bf16, memory_gb_per_sec, step_seconds, training,
     granted_share, stolen_share, loaded_mhz, swapped_bytes_per_sec, own_swap_bytes, cap_slowdown,
     oversubscription_slowdown)
KEYS(GpuState, clock_mhz, max_clock_mhz, watts, limit_watts, default_limit_watts, celsius,
     clock_reasons, link_generation, max_link_generation, link_width, max_link_width)
KEYS(GpuFacts, name, precision, launch_seconds, round_trip_seconds, copy_gb_per_sec, matrix_gflops,
     training, small_step_seconds, small_step_seconds_without_graph, state, peer_access,
     all_reduce_gb_per_sec, why_no_all_reduce)
KEYS(InputFacts, model, synthetic_images_per_sec, real_images_per_sec, takes_tokens)
KEYS(FrameworkFacts, name, version, failure, built_for_gpu, gpu, trains_on_gpu, isa, isa_limit,
     threads, images_per_sec)
KEYS(PythonFacts, version, frameworks, hides_gpus)
KEYS(Facts, system, choices, cpu, gpu, input, python)
#undef KEYS
#undef READ
#undef WRITE

SortedJson facts_to_json(const Facts& facts) {
  SortedJson json = facts;
  if (facts.gpu.name.empty()) json.erase("gpu");
  if (facts.input.model.empty()) json.erase("input");
  if (facts.python.version.empty()) json.erase("python");
  return json;
}

Facts facts_from_json(const SortedJson& json) { return json.get<Facts>(); }

FrameworkFacts framework_from_json(const SortedJson& json) { return json.get<FrameworkFacts>(); }

Facts facts_in(const Json& result, const std::string& name) {
  if (result["command"] != "doctor") {
    throw bad_input(
        "{} is no result of doctor; write one on the other host with doctor --json=FILE", name);
  }
  return reading(name, [&] {
    Facts facts = facts_from_json(result.at("facts"));
    judge(facts);  // so that facts which no rule can read are refused now
    return facts;
  });
}

}  // namespace enginebench::doctor
