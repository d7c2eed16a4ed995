#pragma once

#include <array>
#include <string_view>

#include "tools/doctor/facts.h"

// Judges facts, and collects none. A rule whose facts are unknown stays silent.
namespace enginebench::doctor {

enum class Severity { problem, warning, info };
inline constexpr std::array<std::string_view, 3> kSeverityNames = {"problem", "warning", "info"};

struct Finding {
  std::string id;
  Severity severity;
  std::string evidence;
  std::string cost;
  std::string advice;
  double slowdown = 0;  // measured or estimated, as `cost` says; 0 if neither
  // Unless the host is to blame, a clause for the verdict, such as "your JAX does not run".
  std::string framework_fault = {};
};

// The worst first.
std::vector<Finding> judge(const Facts& facts);

std::vector<Finding> without_infos(std::vector<Finding> findings);

// One sentence on all that `judge` has found.
std::string verdict_on(const std::vector<Finding>& findings);

// Those worth a line before a run, which on a GPU the CPU's arithmetic is not.
std::vector<Finding> warnings_for_a_run(const Facts& facts, bool on_gpu);

// How the busy threads fared against other work on their cores.
struct Contention {
  int threads = 1;
  double share = 1;  // of their cores' time, that they got

  // One busy neighbour is a small share of many cores, yet all threads wait for the slowest.
  bool is_noticeable() const {
    return share < 0.9 || ((1 - share) * threads >= 0.8 && share < 0.98);
  }
};
Contention contention_in(const Facts& facts);
// Whether more tasks want to run than there are cores.
bool is_crowded(const Facts& facts);

// Of the MNIST net on the device that the framework trains on, or 0.
double our_rate_beside(const Facts& facts, const FrameworkFacts& framework);

// A smaller measured gain may well be noise, and is no ground for advice.
inline constexpr double kLeastGain = 1.05;

// The parts of `judge`.
void judge_cpu(const Facts& facts, std::vector<Finding>& findings);
void judge_gpu(const Facts& facts, std::vector<Finding>& findings);
void judge_frameworks(const Facts& facts, std::vector<Finding>& findings);

}  // namespace enginebench::doctor
