#include <fmt/format.h>

#include <optional>

#include "tools/doctor/findings.h"
#include "tools/doctor/system_facts.h"

namespace enginebench::doctor {
namespace {

using Result = std::optional<Finding>;

Finding about(const FrameworkFacts& framework, std::string_view complaint, Finding finding) {
  finding.framework_fault = fmt::format("your {} {}", framework.name, complaint);
  return finding;
}

std::string name_and_version(const FrameworkFacts& framework) {
  return framework.version.empty() ? framework.name : framework.name + " " + framework.version;
}

Result broken(const Facts& /*facts*/, const FrameworkFacts& framework) {
  if (framework.failure.empty()) return {};
  return about(
      framework, "does not run",
      {"framework_broken", Severity::problem,
       fmt::format("{} could not train: {}", name_and_version(framework), framework.failure),
       "it trains nothing",
       framework.failure == kNeedsOtherInstructions
           ? "install a build for this CPU, such as conda-forge's; reinstalling the same one will "
             "not help"
           : "install it in a fresh virtual environment"});
}

std::string way_to_gpu(const Facts& facts, const FrameworkFacts& framework) {
  if (framework.built_for_gpu) {
    if (facts.python.hides_gpus) return "unset CUDA_VISIBLE_DEVICES, which hides the cards";
    if (facts.gpu.name.empty() && !facts.system.nvidia_driver)
      return "install NVIDIA's driver, and see that nvidia-smi works";
  }
  if (framework.name == "TensorFlow") return "run pip install 'tensorflow[and-cuda]'";
  if (framework.name == "JAX")
    return "run pip install 'jax[cuda12]', or the extra for the CUDA version that nvidia-smi shows";
  return "install a build of PyTorch for the CUDA version that nvidia-smi shows, or an older one";
}

Result without_gpu(const Facts& facts, const FrameworkFacts& framework) {
  const bool has_card = facts.system.nvidia_cards > 0 || !facts.gpu.name.empty();
  if (!has_card || !framework.gpu.empty() || !framework.failure.empty()) return {};
  return about(framework, "is running on the CPU",
               {"framework_on_cpu", Severity::problem,
                fmt::format("this host has an NVIDIA card, and {} {}", name_and_version(framework),
                            framework.built_for_gpu ? "is built for CUDA but sees no GPU"
                                                    : "is built without CUDA"),
                "large models are often 10 or more times slower (estimated)",
                way_to_gpu(facts, framework), 10});
}

Result lower_isa(const Facts& facts, const FrameworkFacts& framework) {
  const std::optional<Isa> used = isa_named(framework.isa_limit);
  const std::optional<Isa> best = isa_named(facts.system.best_isa);
  // Only x86 is judged, and there PyTorch has no kernels below AVX2.
  if (!used || !best || *best < Isa::avx2 || *best >= Isa::neon || *used >= Isa::avx2 ||
      framework.trains_on_gpu)
    return {};
  return about(
      framework, "does not use this CPU's vector instructions",
      {"framework_isa", Severity::warning,
       fmt::format("{} runs {} kernels, and this CPU has {}", name_and_version(framework),
                   framework.isa_limit, facts.system.best_isa),
       "not measured", "unset ATEN_CPU_CAPABILITY and XLA_FLAGS, or install the usual build"});
}

// Its usual builds leave AVX2 to oneDNN, and turn that on only for some CPUs.
Result without_onednn(const Facts& /*facts*/, const FrameworkFacts& framework) {
  if (framework.trains_on_gpu || !framework.isa.starts_with("built without avx2") ||
      !framework.isa.ends_with("oneDNN off"))
    return {};
  return Finding{
      "framework_onednn", Severity::info,
      fmt::format("{} is built without AVX2, as is usual, and does not use oneDNN's kernels",
                  name_and_version(framework)),
      "not measured", "time your own model with TF_ENABLE_ONEDNN_OPTS=1"};
}

Result wrong_threads(const Facts& facts, const FrameworkFacts& framework) {
  const int cores = facts.system.available_cores;
  const int physical = cores / std::max(facts.system.threads_per_core, 1);
  const bool has_too_many = framework.threads > cores;
  if (framework.threads == 0 || cores == 0 || framework.trains_on_gpu ||
      (!has_too_many && 2 * framework.threads > physical))
    return {};
  return about(
      framework, has_too_many ? "runs more threads than there are cores" : "leaves cores idle",
      {"framework_threads", Severity::warning,
       fmt::format(
           "{} runs {} on {} available cores", name_and_version(framework),
           framework.threads == 1 ? "1 thread" : fmt::format("{} threads", framework.threads),
           cores),
       "not measured",
       framework.name == "JAX"
           ? fmt::format("start it under taskset with {} cores", cores)
           : fmt::format("set {}={}",
                         framework.name == "PyTorch" ? "OMP_NUM_THREADS" : "TF_NUM_INTRAOP_THREADS",
                         std::max(physical, 1))});
}

// Only on a CPU. On a GPU this model waits for Python, by a factor that says little.
Result slow(const Facts& facts, const FrameworkFacts& framework) {
  constexpr double kUnusual = 10;  // sound installations are up to 5 times slower than we are
  const double ours = our_rate_beside(facts, framework);
  if (framework.trains_on_gpu || framework.images_per_sec <= 0 ||
      ours < kUnusual * framework.images_per_sec)
    return {};
  const double slowdown = ours / framework.images_per_sec;
  return about(
      framework, "is unusually slow",
      {"framework_slow", Severity::warning,
       fmt::format("{} trains the MNIST net at {:.0f} images/sec, and enginebench at {:.0f}",
                   name_and_version(framework), framework.images_per_sec, ours),
       fmt::format("{:.0f} times slower (measured), where up to 5 is usual", slowdown),
       "install its current release in a fresh virtual environment, and compare", slowdown});
}

}  // namespace

double our_rate_beside(const Facts& facts, const FrameworkFacts& framework) {
  const std::vector<TrainingRate>& rates =
      framework.trains_on_gpu ? facts.gpu.training : facts.cpu.training;
  return rates.empty() ? 0 : rates.front().images_per_sec;
}

void judge_frameworks(const Facts& facts, std::vector<Finding>& findings) {
  if (!facts.python.version.empty() && facts.python.frameworks.empty()) {
    findings.push_back(
        {"no_framework", Severity::warning,
         fmt::format("that Python {} has no PyTorch, TensorFlow or JAX", facts.python.version),
         "none of your own software was examined",
         "give --python the interpreter that you train with, such as .venv/bin/python", 0,
         "that Python has no PyTorch, TensorFlow or JAX"});
  }
  for (const FrameworkFacts& framework : facts.python.frameworks) {
    for (const auto rule : {broken, without_gpu, lower_isa, without_onednn, wrong_threads, slow}) {
      if (Result finding = rule(facts, framework)) findings.push_back(std::move(*finding));
    }
  }
}

}  // namespace enginebench::doctor
