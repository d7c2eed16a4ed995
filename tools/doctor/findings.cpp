#include "tools/doctor/findings.h"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/data/data_report.h"
#include "runtime/host/resources.h"

namespace enginebench::doctor {
namespace {

constexpr int64_t kMebibyte = 1 << 20;

void judge_memory(const Facts& facts, std::vector<Finding>& findings) {
  const int64_t free = facts.system.free_bytes;
  if (facts.system.memory_bytes > 0 && free < 1024 * kMebibyte) {
    findings.push_back(
        {"low_memory", free < 256 * kMebibyte ? Severity::problem : Severity::warning,
         fmt::format("only {} of the host's {} can be used", format_bytes(free),
                     format_bytes(facts.system.memory_bytes)),
         "large models and batches do not fit, and images are decoded again in each epoch",
         "close other programs, or raise --memory_limit or the container's limit"});
  }
  const auto swapped = static_cast<int64_t>(facts.cpu.swapped_bytes_per_sec);
  if (swapped >= kMebibyte || facts.cpu.own_swap_bytes >= 16 * kMebibyte) {
    const bool hits_us = facts.cpu.own_swap_bytes >= 16 * kMebibyte;
    findings.push_back(
        {"swapping", hits_us || swapped >= 10 * kMebibyte ? Severity::problem : Severity::warning,
         fmt::format("the host swapped {} a second, and {} of this process is in swap",
                     format_bytes(swapped), format_bytes(facts.cpu.own_swap_bytes)),
         "a step that touches swapped memory waits for the disk",
         "close other programs, and train with a --memory_limit below what is free"});
  }
}

void judge_input(const InputFacts& input, std::vector<Finding>& findings) {
  if (input.real_images_per_sec <= 0) return;
  const double slowdown = input.synthetic_images_per_sec / input.real_images_per_sec;
  if (slowdown < 1.25) return;
  findings.push_back(
      {"input_bound", slowdown >= 2 ? Severity::problem : Severity::warning,
       fmt::format("{} trains at {:.1f} {} on this data, and {:.1f} on synthetic data", input.model,
                   input.real_images_per_sec, unit_of_rate(input.takes_tokens),
                   input.synthetic_images_per_sec),
       fmt::format("{:.1f} times slower while nothing is cached (measured)", slowdown),
       "put the data on a local SSD, store images near the model's size, and give the run more "
       "cores or memory",
       slowdown});
}

// Only where no cause was found, so that it cannot bury one.
void judge_efficiency(const Facts& facts, std::vector<Finding>& findings) {
  constexpr double kLowShare = 0.15;
  const CpuFacts& cpu = facts.cpu;
  double best = 0;
  for (const TrainingRate& rate : cpu.training) {
    if (rate.gflops <= 0) return;
    best = std::max(best, rate.gflops);
  }
  const auto is_cause = [](const Finding& finding) { return finding.severity != Severity::info; };
  if (best == 0 || best >= kLowShare * cpu.ceiling_gflops ||
      std::ranges::any_of(findings, is_cause))
    return;
  const bool has_one_thread = facts.choices.threads == 1;
  findings.push_back(
      {"low_efficiency", Severity::warning,
       fmt::format("training reaches {:.0f} of the CPU's {:.0f} GFLOP/s", best, cpu.ceiling_gflops),
       has_one_thread ? "unknown" : "unknown; these models may be too small for this many cores",
       has_one_thread ? "find the slow operations with bench --profile"
                      : "try sweep --suite=threads, and --profile"});
}

}  // namespace

std::vector<Finding> judge(const Facts& facts) {
  std::vector<Finding> findings;
  judge_gpu(facts, findings);
  judge_cpu(facts, findings);
  judge_memory(facts, findings);
  judge_input(facts.input, findings);
  if (facts.system.debug_build) {
    findings.push_back({"debug_build", Severity::problem,
                        "this enginebench was built without optimisation, or with a sanitizer",
                        "its timings say little about the host",
                        "configure it with -DCMAKE_BUILD_TYPE=Release"});
  }
  judge_efficiency(facts, findings);
  judge_frameworks(facts, findings);
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::pair(finding.severity, -finding.slowdown);
  });
  return findings;
}

std::vector<Finding> without_infos(std::vector<Finding> findings) {
  std::erase_if(findings,
                [](const Finding& finding) { return finding.severity == Severity::info; });
  return findings;
}

std::vector<Finding> warnings_for_a_run(const Facts& facts, bool on_gpu) {
  std::vector<Finding> findings = without_infos(judge(facts));
  std::erase_if(findings, [&](const Finding& finding) {
    const bool is_about_arithmetic =
        finding.id == "no_avx2" || finding.id == "isa_capped" || finding.id == "cpu_quota";
    return on_gpu && is_about_arithmetic;
  });
  return findings;
}

std::string verdict_on(const std::vector<Finding>& findings) {
  const auto count = [&](Severity severity, std::string_view word) {
    return counted(std::ranges::count(findings, severity, &Finding::severity), word);
  };
  const auto blames_host = [](const Finding& finding) {
    return finding.severity != Severity::info && finding.framework_fault.empty();
  };
  if (std::ranges::none_of(findings, blames_host) && !findings.empty() &&
      !findings.front().framework_fault.empty())
    return fmt::format("The host is fine; {}.", findings.front().framework_fault);
  if (findings.empty() || findings.front().severity == Severity::info)
    return "Healthy: nothing that was checked slows training on this host.";
  if (findings.front().severity == Severity::warning)
    return fmt::format("No problem, but {}.", count(Severity::warning, "warning"));
  return fmt::format("This host trains slower than it should: {} and {}.",
                     count(Severity::problem, "problem"), count(Severity::warning, "warning"));
}

}  // namespace enginebench::doctor
