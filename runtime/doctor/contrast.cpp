#include "runtime/doctor/contrast.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "runtime/doctor/findings.h"

namespace enginebench::doctor {
namespace {

using Part = Measurement::Part;

// Each figure is one short run, so a smaller ratio may well be noise.
constexpr double kNoticeable = 1.25;

constexpr const char* kCeiling = "CPU arithmetic in use";
constexpr const char* kMemory = "Memory bandwidth";
constexpr const char* kStepCost = "Host's cost for a step";
constexpr const char* kLaunch = "GPU launch";
constexpr const char* kMatrices = "GPU matrix products";

double size_of(double ratio) { return std::abs(std::log(ratio)); }

std::string in_words(double ratio) {
  return fmt::format("{:.1f} times {}", std::max(ratio, 1 / ratio),
                     ratio > 1 ? "faster" : "slower");
}

struct Suspect {
  const char* measurement;
  const char* cause;
  const char* words;
};

// Of the parts that differ in the same direction as the training does, the nearest in size.
void explain(const Contrast::Row& training, bool on_gpu, Contrast& result) {
  const auto suspects =
      on_gpu ? std::vector<Suspect>{{kMatrices, "gpu", "the GPU itself"},
                                    {kLaunch, "host_cost", "the host's cost for each launch"}}
             : std::vector<Suspect>{{kCeiling, "arithmetic", "arithmetic"},
                                    {kMemory, "memory", "memory bandwidth"},
                                    {kStepCost, "host_cost", "the host's cost for each step"}};
  const double ratio = training.speed_ratio;
  std::string cause = "unexplained";
  std::string words = "no part that was measured differs like that";
  double nearest = INFINITY;
  for (const Suspect& suspect : suspects) {
    const auto row = std::ranges::find(result.rows, suspect.measurement,
                                       [](const auto& each) { return each.here.name; });
    if (row == result.rows.end() || size_of(row->speed_ratio) < size_of(kNoticeable) ||
        (row->speed_ratio > 1) != (ratio > 1) || size_of(row->speed_ratio / ratio) >= nearest)
      continue;
    nearest = size_of(row->speed_ratio / ratio);
    cause = suspect.cause;
    words = fmt::format("{} explains it best, at {}", suspect.words, in_words(row->speed_ratio));
    // The smallest model's step is partly arithmetic too, and moves with it.
    if (cause == "arithmetic" && size_of(row->speed_ratio) >= 0.6 * size_of(ratio)) break;
  }
  if (result.cause == "none" || result.cause == "unexplained") result.cause = cause;
  result.explanation.push_back(
      fmt::format("{} is {} here: {}.", training.here.name, in_words(ratio), words));
}

void name_findings_of_one_side(const Facts& side, const Facts& other, const char* where,
                               Contrast& result) {
  const std::vector<Finding> others = judge(other);
  for (const Finding& finding : judge(side)) {
    if (finding.severity == Severity::info ||
        std::ranges::count(others, finding.id, &Finding::id) > 0)
      continue;
    result.explanation.push_back(
        fmt::format("Only {}: {} ({}).", where, finding.evidence, finding.id));
  }
}

}  // namespace

std::vector<Measurement> list_measurements(const Facts& facts) {
  std::vector<Measurement> all;
  const auto add_training = [&](const auto& rates, const std::string& device, double ceiling) {
    for (const TrainingRate& rate : rates) {
      all.push_back({Part::training, fmt::format("{} on the {}", rate.model, device),
                     rate.images_per_sec, fmt::format("images/sec at batch {}", rate.batch_size),
                     false, ceiling > 0 ? rate.gflops / ceiling : 0});
    }
  };
  const CpuFacts& cpu = facts.cpu;
  for (const Ceiling& each : cpu.ceilings) {
    all.push_back({Part::arithmetic, each.isa + ", one core", each.one_core_gflops, "GFLOP/s"});
    all.push_back({Part::arithmetic, each.isa + ", all cores", each.all_cores_gflops, "GFLOP/s"});
  }
  all.push_back({Part::arithmetic, kCeiling, cpu.ceiling_gflops, "GFLOP/s"});
  all.push_back({Part::memory, kMemory, cpu.memory_gb_per_sec, "GB/s"});
  all.push_back({Part::host_cost, kStepCost, 1e6 * cpu.step_seconds, "us", true});
  add_training(cpu.training, "CPU", cpu.ceiling_gflops);

  const GpuFacts& gpu = facts.gpu;
  all.push_back({Part::host_cost, kLaunch, 1e6 * gpu.launch_seconds, "us", true});
  all.push_back({Part::host_cost, "GPU launch and wait", 1e6 * gpu.round_trip_seconds, "us", true});
  all.push_back({Part::gpu, "Copies to the GPU", gpu.copy_gb_per_sec, "GB/s"});
  all.push_back({Part::gpu, "All-reduce over all GPUs", gpu.all_reduce_gb_per_sec, "GB/s"});
  all.push_back({Part::gpu, kMatrices, gpu.matrix_gflops, "GFLOP/s in " + gpu.precision});
  all.push_back({Part::gpu, "GPU clock under load", gpu.state.clock_mhz, "MHz"});
  all.push_back({Part::gpu, "GPU power under load", gpu.state.watts, "W"});
  all.push_back({Part::gpu, "PCIe generation under load", 1.0 * gpu.state.link_generation, ""});
  all.push_back({Part::gpu, "PCIe lanes under load", 1.0 * gpu.state.link_width, ""});
  add_training(gpu.training, "GPU", gpu.matrix_gflops);
  all.push_back({Part::training, "mnist_mlp on the GPU, without a CUDA graph",
                 1e6 * gpu.small_step_seconds_without_graph, "us a step", true});
  all.push_back({Part::input, facts.input.model + " on real data", facts.input.real_images_per_sec,
                 "images/sec"});
  all.push_back({Part::input, facts.input.model + " on synthetic data",
                 facts.input.synthetic_images_per_sec, "images/sec"});
  std::erase_if(all, [](const Measurement& each) { return !(each.value > 0); });
  return all;
}

Contrast contrast(const Facts& here, const Facts& there) {
  Contrast result{{}, "none", {}};
  const std::vector<Measurement> others = list_measurements(there);
  for (const Measurement& ours : list_measurements(here)) {
    const auto theirs = std::ranges::find(others, ours.name, &Measurement::name);
    if (theirs == others.end()) continue;
    const double ratio = ours.value / theirs->value;
    result.rows.push_back({ours, theirs->value, ours.is_time ? 1 / ratio : ratio});
    if (theirs->unit != ours.unit) result.rows.back().here.unit += " (there " + theirs->unit + ")";
  }

  if (here.gpu.name.empty() != there.gpu.name.empty()) {
    result.cause = "gpu";
    result.explanation.push_back(fmt::format("Only {} host used a GPU, the {}.",
                                             here.gpu.name.empty() ? "the other" : "this",
                                             here.gpu.name + there.gpu.name));
  }
  // The GPU first, as that is where such hosts train; then the largest difference.
  const auto on_gpu = [](const Contrast::Row& row) {
    return row.here.name.find("on the GPU") != std::string::npos;
  };
  std::vector<Contrast::Row> differing = result.rows;
  std::erase_if(differing, [](const Contrast::Row& row) {
    return row.here.part != Part::training || size_of(row.speed_ratio) < size_of(kNoticeable);
  });
  std::ranges::stable_sort(differing, std::greater(), [&](const Contrast::Row& row) {
    return std::pair(on_gpu(row), size_of(row.speed_ratio));
  });
  for (const Contrast::Row& row : differing) explain(row, on_gpu(row), result);
  if (result.explanation.empty())
    result.explanation.emplace_back("The two hosts train within 25% of each other.");
  name_findings_of_one_side(here, there, "here", result);
  name_findings_of_one_side(there, here, "there", result);
  return result;
}

}  // namespace enginebench::doctor
