#include "tools/doctor/contrast.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tools/doctor/causes.h"
#include "tools/doctor/findings.h"

namespace enginebench::doctor {
namespace {

using Part = Measurement::Part;

constexpr const char* kWithoutGraph = "mnist_mlp on the GPU, without a CUDA graph";

double size_of(double ratio) { return std::abs(std::log(ratio)); }

// One model, timed on the same kind of device on both hosts.
struct TimedOnBoth {
  std::string name;
  bool on_gpu;
  TrainingRate here;
  TrainingRate there;

  double ratio() const { return here.images_per_sec / there.images_per_sec; }
};

std::string training_name(const TrainingRate& rate, bool on_gpu) {
  return fmt::format("{} on the {}", rate.model, on_gpu ? "GPU" : "CPU");
}

std::vector<TimedOnBoth> timed_on_both(const std::vector<TrainingRate>& here,
                                       const std::vector<TrainingRate>& there, bool on_gpu) {
  std::vector<TimedOnBoth> pairs;
  for (const TrainingRate& ours : here) {
    const auto theirs = std::ranges::find(there, ours.model, &TrainingRate::model);
    if (theirs != there.end() && ours.images_per_sec > 0 && theirs->images_per_sec > 0)
      pairs.push_back({training_name(ours, on_gpu), on_gpu, ours, *theirs});
  }
  return pairs;
}

std::vector<TimedOnBoth> timed_on_both(const Facts& here, const Facts& there) {
  std::vector<TimedOnBoth> pairs = timed_on_both(here.gpu.training, there.gpu.training, true);
  const double ours = here.gpu.small_step_seconds_without_graph;
  const double theirs = there.gpu.small_step_seconds_without_graph;
  if (ours > 0 && theirs > 0) {
    const auto steps = [](double seconds) { return TrainingRate{"", 1, 1 / seconds, 0, ""}; };
    pairs.push_back({kWithoutGraph, true, steps(ours), steps(theirs)});
  }
  for (TimedOnBoth& pair : timed_on_both(here.cpu.training, there.cpu.training, false))
    pairs.push_back(std::move(pair));
  return pairs;
}

void explain_gap(const TimedOnBoth& training, const Facts& here, const Facts& there,
                 Contrast& result) {
  const double ratio = training.ratio();
  const HostTraining ours{here, training.here};
  const HostTraining theirs{there, training.there};
  const std::optional<Cause> cause = ratio < 1 ? cause_of_gap(ours, theirs, training.on_gpu)
                                               : cause_of_gap(theirs, ours, training.on_gpu);
  if (result.cause == "none" || result.cause == "unexplained")
    result.cause = cause ? cause->id : "unexplained";
  result.explanation.push_back(
      fmt::format("{} is {:.1f} times {} here: {}.", training.name, std::max(ratio, 1 / ratio),
                  ratio > 1 ? "faster" : "slower",
                  cause ? fmt::format("{} explains it best, as {} {}", cause->words,
                                      ratio < 1 ? "this host" : "the other host", cause->evidence)
                        : "nothing that was measured differs enough to explain that"));
}

// A GPU is the cause only if it trains faster than both CPUs.
void explain_lone_gpu(const Facts& with, const Facts& without, const char* which,
                      Contrast& result) {
  const auto gains = [&](const Facts& cpu_of) {
    return std::ranges::any_of(timed_on_both(with.gpu.training, cpu_of.cpu.training, true),
                               [](const auto& pair) { return pair.ratio() >= kNoticeable; });
  };
  const bool is_cause = gains(without) && (with.cpu.training.empty() || gains(with));
  if (is_cause) result.cause = "gpu";
  result.explanation.push_back(
      fmt::format("Only {} host used a GPU, the {}{}.", which, with.gpu.name,
                  is_cause ? "" : ", and gained nothing measurable by it"));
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
  const auto add_training = [&](const auto& rates, bool on_gpu, double ceiling) {
    for (const TrainingRate& rate : rates) {
      all.push_back(
          {Part::training, training_name(rate, on_gpu), rate.images_per_sec,
           fmt::format("{} at batch {}", unit_of_rate(rate.takes_tokens), rate.batch_size), false,
           ceiling > 0 ? rate.gflops / ceiling : 0});
    }
  };
  const CpuFacts& cpu = facts.cpu;
  for (const Ceiling& each : cpu.ceilings) {
    all.push_back({Part::arithmetic, each.isa + ", one core", each.one_core_gflops, "GFLOP/s"});
    all.push_back({Part::arithmetic, each.isa + ", all cores", each.all_cores_gflops, "GFLOP/s"});
  }
  for (const Bf16Rate& each : cpu.bf16) {
    all.push_back({Part::arithmetic, each.isa + ", products in bf16", each.gflops, "GFLOP/s"});
    all.push_back({Part::arithmetic, each.isa + ", bf16 over fp32", each.speedup, "times"});
  }
  all.push_back({Part::arithmetic, "CPU arithmetic in use", cpu.ceiling_gflops, "GFLOP/s"});
  all.push_back({Part::memory, "Memory bandwidth", cpu.memory_gb_per_sec, "GB/s"});
  all.push_back({Part::host_cost, "Host's cost for a step", 1e6 * cpu.step_seconds, "us", true});
  add_training(cpu.training, false, cpu.ceiling_gflops);

  const GpuFacts& gpu = facts.gpu;
  all.push_back({Part::host_cost, "GPU launch", 1e6 * gpu.launch_seconds, "us", true});
  all.push_back({Part::host_cost, "GPU launch and wait", 1e6 * gpu.round_trip_seconds, "us", true});
  all.push_back({Part::gpu, "Copies to the GPU", gpu.copy_gb_per_sec, "GB/s"});
  all.push_back({Part::gpu, "All-reduce over all GPUs", gpu.all_reduce_gb_per_sec, "GB/s"});
  all.push_back(
      {Part::gpu, "GPU matrix products", gpu.matrix_gflops, "GFLOP/s in " + gpu.precision});
  all.push_back({Part::gpu, "GPU clock under load", gpu.state.clock_mhz, "MHz"});
  all.push_back({Part::gpu, "GPU power under load", gpu.state.watts, "W"});
  all.push_back({Part::gpu, "PCIe generation under load", 1.0 * gpu.state.link_generation, ""});
  all.push_back({Part::gpu, "PCIe lanes under load", 1.0 * gpu.state.link_width, ""});
  add_training(gpu.training, true, gpu.matrix_gflops);
  all.push_back({Part::training, kWithoutGraph, 1e6 * gpu.small_step_seconds_without_graph,
                 "us a step", true});
  all.push_back({Part::input, facts.input.model + " on real data", facts.input.real_images_per_sec,
                 unit_of_rate(facts.input.takes_tokens)});
  all.push_back({Part::input, facts.input.model + " on synthetic data",
                 facts.input.synthetic_images_per_sec, unit_of_rate(facts.input.takes_tokens)});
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

  if (there.gpu.name.empty() && !here.gpu.name.empty())
    explain_lone_gpu(here, there, "this", result);
  if (here.gpu.name.empty() && !there.gpu.name.empty())
    explain_lone_gpu(there, here, "the other", result);
  std::vector<TimedOnBoth> pairs = timed_on_both(here, there);
  // The GPU first, as that is where such hosts train; then the largest difference.
  std::ranges::stable_sort(pairs, std::greater(), [](const TimedOnBoth& pair) {
    return std::pair(pair.on_gpu, size_of(pair.ratio()));
  });
  for (const TimedOnBoth& pair : pairs) {
    if (size_of(pair.ratio()) >= size_of(kNoticeable)) explain_gap(pair, here, there, result);
  }
  if (result.cause == "none") {
    result.explanation.emplace_back(
        pairs.empty() ? "No model was timed on both hosts; give both the same --model."
                      : "The two hosts train within 25% of each other.");
  }
  name_findings_of_one_side(here, there, "here", result);
  name_findings_of_one_side(there, here, "there", result);
  return result;
}

}  // namespace enginebench::doctor
