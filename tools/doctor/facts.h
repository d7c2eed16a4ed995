#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

// What the doctor collects, and all that its rules may see. A number that is 0, or a text that is
// empty, is unknown.
namespace enginebench::doctor {

// Other processes of one name that keep cores busy.
struct Neighbour {
  std::string name;
  int pid = 0;  // of the busiest
  int processes = 0;
  double cores = 0;
};

struct BoardFacts {
  bool too_hot = false;  // and the clock is lowered for it
  bool undervoltage = false;
  bool had_undervoltage = false;  // since the host started
  std::string power_mode;         // of a Jetson
  std::string best_power_mode;
  int best_power_mode_id = 0;
};

// What can be read without measuring.
struct SystemFacts {
  std::string cpu;
  std::string best_isa;
  bool avx2_is_hidden = false;  // CPUID offers it, or the CPU's family always has it
  bool hypervisor = false;
  int cores = 0;
  int threads_per_core = 0;  // of those, which are logical
  int cores_in_mask = 0;
  int available_cores = 0;
  double cpu_quota = 0;
  int other_running_tasks = 0;
  std::vector<Neighbour> neighbours;
  std::map<std::string, std::string> variables;  // those that steer frameworks

  std::string governor;
  std::string frequency_driver;
  double max_mhz = 0;
  double allowed_mhz = 0;
  double base_mhz = 0;
  BoardFacts board;    // under load, if the host was examined
  int numa_nodes = 0;  // that hold cores of the mask
  int numa_nodes_without_memory = 0;

  int64_t memory_bytes = 0;
  int64_t free_bytes = 0;
  bool debug_build = false;
  int nvidia_cards = 0;
  bool nvidia_driver = false;
  bool wsl = false;
};

struct Choices {
  std::string device;  // as --device asked for it
  std::string isa;
  int threads = 0;
  std::string why_no_gpu;
};

struct Ceiling {
  std::string isa;
  double one_core_gflops = 0;
  double all_cores_gflops = 0;
};

struct Bf16Rate {
  std::string isa;
  double gflops = 0;   // of matrix products
  double speedup = 0;  // over the same in fp32
};

struct TrainingRate {
  std::string model;
  int64_t batch_size = 0;
  double images_per_sec = 0;
  double gflops = 0;
  std::string why_skipped;
  bool takes_tokens = false;
};

struct CpuFacts {
  std::vector<Ceiling> ceilings;
  double ceiling_gflops = 0;  // with the chosen instruction set and threads
  std::vector<Bf16Rate> bf16;
  double memory_gb_per_sec = 0;
  double step_seconds = 0;  // of a model so small that only the host's cost is left
  std::vector<TrainingRate> training;

  double granted_share = 0;
  double stolen_share = 0;
  double loaded_mhz = 0;
  double swapped_bytes_per_sec = 0;
  int64_t own_swap_bytes = 0;

  // Training without a suspected cause, over training with it.
  double cap_slowdown = 0;
  double oversubscription_slowdown = 0;
};

// From NVML. Idle cards lower their clocks and their link, so it is read under load.
struct GpuState {
  double clock_mhz = 0;
  double max_clock_mhz = 0;
  double watts = 0;
  double limit_watts = 0;
  double default_limit_watts = 0;
  double celsius = 0;
  uint64_t clock_reasons = 0;
  int link_generation = 0;
  int max_link_generation = 0;
  int link_width = 0;
  int max_link_width = 0;
};

struct GpuFacts {
  std::string name;
  std::string precision;
  double launch_seconds = 0;      // for each of many kernels
  double round_trip_seconds = 0;  // to launch one and wait for it
  double copy_gb_per_sec = 0;
  double matrix_gflops = 0;
  std::vector<TrainingRate> training;
  double small_step_seconds = 0;
  double small_step_seconds_without_graph = 0;
  GpuState state;
  std::vector<std::vector<bool>> peer_access = {};
  double all_reduce_gb_per_sec = 0;  // a buffer's size over the time to sum it
  std::string why_no_all_reduce = {};
};

struct InputFacts {
  std::string model;
  double synthetic_images_per_sec = 0;
  double real_images_per_sec = 0;
  bool takes_tokens = false;
};

inline constexpr const char* kNeedsOtherInstructions = "it uses instructions that this CPU lacks";

struct FrameworkFacts {
  std::string name;
  std::string version;
  std::string failure;
  bool built_for_gpu = false;
  std::string gpu;  // the first that it sees
  bool trains_on_gpu = false;
  std::string isa;        // in words
  std::string isa_limit;  // if all its kernels keep to one set
  int threads = 0;
  double images_per_sec = 0;  // of the MNIST net
};

struct PythonFacts {
  std::string version;
  std::vector<FrameworkFacts> frameworks;
  bool hides_gpus = false;
};

inline const char* unit_of_rate(bool takes_tokens) {
  return takes_tokens ? "examples/sec" : "images/sec";
}

struct Facts {
  SystemFacts system;
  Choices choices;
  CpuFacts cpu;
  GpuFacts gpu;
  InputFacts input;
  PythonFacts python;
};

}  // namespace enginebench::doctor
