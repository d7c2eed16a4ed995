#pragma once

#include <filesystem>
#include <optional>

#include "backends/cpu/isa.h"
#include "tools/doctor/facts.h"

// `root` lets tests supply /proc and /sys.
namespace enginebench::doctor {

// Takes about a millisecond on a quiet host.
SystemFacts read_system_facts(const std::filesystem::path& root = "/");

// The mean over the mask's cores, or 0.
double current_mhz(const std::filesystem::path& root = "/");

// Since the host started.
struct Counters {
  int64_t ticks = 0;
  int64_t stolen_ticks = 0;
  int64_t swapped_bytes = 0;
};
Counters read_counters(const std::filesystem::path& root = "/");

// From our name for it, or that of oneDNN, MKL, PyTorch or XLA.
std::optional<Isa> isa_named(const std::string& value);

struct IsaCap {
  std::string setting;  // such as ONEDNN_MAX_CPU_ISA=SSE41
  Isa isa;
  bool binds_us;  // otherwise only frameworks obey it
};
// The lowest cap by --isa or a variable, if it is below what the CPU offers.
std::optional<IsaCap> find_isa_cap(const Facts& facts);

// By --threads if that is above the available cores, or else by OMP_NUM_THREADS, or 0.
int threads_asked_for(const Facts& facts);

}  // namespace enginebench::doctor
