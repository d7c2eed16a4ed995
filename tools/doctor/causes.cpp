#include "tools/doctor/causes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tools/doctor/findings.h"

namespace enginebench::doctor {
namespace {

// Both slowdowns are those that this cause alone would give the faster host's training.
struct Suspect {
  Cause cause;
  double likely = 1;
  double at_most = likely;
};

double ratio_if_known(double value, double other) {
  return value > 0 && other > 0 ? value / other : 1;
}

// The part of a step that a ceiling can govern, if its kernels reach as little as a quarter of it.
double part_in_arithmetic(const TrainingRate& rate, double ceiling_gflops) {
  return std::min(4 * ratio_if_known(rate.gflops, ceiling_gflops), 1.0);
}

// A rate that is `ratio` times lower slows that part of a step. Contention lowers every rate too,
// which is not the hardware's doing.
Suspect lower_rate(const char* id, const char* words, double ratio, double part,
                   double contention = 1) {
  const double own = ratio / contention;
  return {{id, words, fmt::format("is {:.1f} times slower at it", ratio)},
          own >= kNoticeable ? 1 + part * (own - 1) : 1};
}

// A fixed cost counts by its seconds and not by its ratio, which says nothing of a long step.
Suspect fixed_cost(const char* words, const HostTraining& slow, double slow_seconds,
                   const HostTraining& fast, double fast_seconds) {
  const auto for_each_image = [](const HostTraining& host, double seconds) {
    return seconds / static_cast<double>(std::max<int64_t>(host.rate.batch_size, 1));
  };
  const double extra = for_each_image(slow, slow_seconds) - for_each_image(fast, fast_seconds);
  const bool differs = ratio_if_known(slow_seconds, fast_seconds) >= kNoticeable;
  return {{"host_cost", words,
           fmt::format("spends {:.0f} us a step on it, not {:.0f}", 1e6 * slow_seconds,
                       1e6 * fast_seconds)},
          differs ? 1 + extra * fast.rate.images_per_sec : 1};
}

Suspect other_work(const Facts& slow, const Facts& fast) {
  const Contention busy = contention_in(slow);
  const Contention quiet = contention_in(fast);
  Suspect suspect{{"contention", "contention for the cores",
                   fmt::format("gave its threads {:.0f}% of their time, not {:.0f}%",
                               100 * busy.share, 100 * quiet.share)}};
  if (!busy.is_noticeable() || busy.share >= quiet.share) return suspect;
  suspect.likely = quiet.share / busy.share;
  // A step moves on only while all threads run. Where one must share its core, each barrier can
  // cost a whole time slice, and that has no bound.
  const bool shares_a_core = (1 - busy.share) * busy.threads >= 0.45;
  const bool stalls = busy.threads > 1 && shares_a_core && !quiet.is_noticeable();
  suspect.at_most = stalls ? INFINITY : std::pow(suspect.likely, std::max(busy.threads, 1));
  return suspect;
}

std::vector<Suspect> cpu_suspects(const HostTraining& slow, const HostTraining& fast) {
  const CpuFacts& low = slow.facts.cpu;
  const CpuFacts& high = fast.facts.cpu;
  const Suspect contention = other_work(slow.facts, fast.facts);
  return {contention,
          lower_rate("arithmetic", "arithmetic",
                     ratio_if_known(high.ceiling_gflops, low.ceiling_gflops),
                     part_in_arithmetic(fast.rate, high.ceiling_gflops), contention.likely),
          lower_rate("memory", "memory bandwidth",
                     ratio_if_known(high.memory_gb_per_sec, low.memory_gb_per_sec), 1,
                     contention.likely),
          fixed_cost("the host's cost for each step", slow, low.step_seconds / contention.likely,
                     fast, high.step_seconds)};
}

std::vector<Suspect> gpu_suspects(const HostTraining& slow, const HostTraining& fast) {
  constexpr double kLaunches = 30;  // about those of a small model's step
  const auto launching = [](const GpuFacts& gpu) {
    return gpu.round_trip_seconds + kLaunches * gpu.launch_seconds;
  };
  const GpuFacts& low = slow.facts.gpu;
  const GpuFacts& high = fast.facts.gpu;
  return {lower_rate("gpu", "the GPU's arithmetic",
                     ratio_if_known(high.matrix_gflops, low.matrix_gflops),
                     part_in_arithmetic(fast.rate, high.matrix_gflops)),
          fixed_cost("the host's cost for launches", slow, launching(low), fast, launching(high))};
}

}  // namespace

std::optional<Cause> cause_of_gap(const HostTraining& slow, const HostTraining& fast, bool on_gpu) {
  const double gap = fast.rate.images_per_sec / slow.rate.images_per_sec;
  std::optional<Cause> best;
  double nearest = INFINITY;
  for (const Suspect& suspect : on_gpu ? gpu_suspects(slow, fast) : cpu_suspects(slow, fast)) {
    if (suspect.at_most - 1 < (gap - 1) / 2) continue;
    const double distance = std::abs(std::log(suspect.likely / gap));
    if (distance < nearest) {
      nearest = distance;
      best = suspect.cause;
    }
    // Memory and the smallest model's step move with the arithmetic, so they only follow it.
    if (suspect.cause.id == std::string_view("arithmetic")) break;
  }
  return best;
}

}  // namespace enginebench::doctor
