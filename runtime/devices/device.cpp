#include "runtime/devices/device.h"

#include <algorithm>
#include <utility>

#include "backends/reference/reference_backend.h"
#include "core/error.h"
#include "runtime/devices/gpu_loader.h"
#include "runtime/host/host_facts.h"
#include "runtime/host/resources.h"
#include "runtime/host/system_files.h"

namespace enginebench {
namespace {

bool runs_on_cpu(Precision precision) {
  return precision == Precision::fp32 || precision == Precision::bf16;
}

Device open_gpu(const DeviceOptions& options, const Notify& note) {
  GpuOptions gpu_options = options.gpu;
  if (options.plan_folder) gpu_options.plan_cache = make_plan_cache(*options.plan_folder, note);
  gpu_options.compiling_threads = std::clamp(options.cpu_threads() / 2, 1, 8);
  gpu_options.on_long_tuning = [note, folder = options.plan_folder] {
    note(fmt::format("timing the libraries' plans on this card, which can take a minute or two{}",
                     folder ? "; later runs find the choices in " + folder->string() : ""));
  };
  Device device{load_gpu_plugin().open(gpu_options, options.precision)};
  if (options.kind == DeviceKind::automatic) {
    const GpuInfo gpu = device.backend->describe().gpu.value();
    note(fmt::format("using GPU {}: {}", gpu.index, gpu.name));
  }
  if (options.isa || options.threads || options.conv_kernels != ConvKernels::automatic) {
    note("--isa, --threads and --conv_kernels have no effect on a GPU; --device=cpu uses them");
  }
  if (options.pin_threads == PinThreads::on) note("--pin_threads=on pins no threads on a GPU");
  return device;
}

// Advice on drivers is only for a host that may have a card.
std::string why_on_cpu(const std::string& why_no_gpu) {
  const bool has_no_card = count_nvidia_cards() == 0 && !runs_under_wsl() && !has_nvidia_driver();
  return has_no_card ? "using the CPU, as this host has no NVIDIA GPU"
                     : "using the CPU, as no GPU is usable: " + why_no_gpu;
}

Device open_cpu(const DeviceOptions& options, const Notify& note,
                const std::optional<std::string>& why_no_gpu) {
  require_cpu_precision(options.precision, why_no_gpu);
  const Isa isa = choose_isa(options.isa, options.precision);
  const int threads = options.cpu_threads();
  Pinning pinning = choose_pinning(options.pin_threads, threads, options.ranks_on_host);
  CpuOptions cpu{isa,           threads,          options.conv_kernels, options.winograd,
                 pinning.cores, options.precision};
  Device device{make_cpu_backend(cpu), why_no_gpu.value_or(""), std::move(pinning)};
  if (std::exchange(cpu.winograd, false) && cpu.conv_kernels == ConvKernels::automatic)
    device.without_winograd = [cpu] { return make_cpu_backend(cpu); };
  if (why_no_gpu) note(why_on_cpu(*why_no_gpu));
  if (options.precision == Precision::bf16 && !has_bf16_products(isa)) {
    note(fmt::format("with {}, bf16 is slower than fp32, and only saves memory for activations",
                     name_of(isa)));
  }

  const char* from_environment = std::getenv("OMP_NUM_THREADS");
  if (!options.threads && from_environment != nullptr &&
      std::to_string(threads) != from_environment) {
    note(fmt::format("OMP_NUM_THREADS has no effect; using {} threads, which --threads changes",
                     threads));
  }
  if (!options.gpu.cuda_graph || options.gpu.index != options.default_gpu) {
    note("--nocuda_graph and --gpu_indices have no effect on the CPU");
  }
  return device;
}

bool gpu_runs_fp32(const GpuOptions& options) {
  try {
    return load_gpu_plugin().open(options, Precision::fp32) != nullptr;
  } catch (const Error&) {
    return false;
  }
}

Device open_gpu_or_fall_back(const DeviceOptions& options, const Notify& note) {
  const bool may_fall_back = options.kind == DeviceKind::automatic;
  // NVIDIA's libraries take time and memory to load, which a host without a driver is spared.
  std::optional<std::string> cause = may_fall_back ? why_no_gpu_can_run() : std::nullopt;
  try {
    if (!cause) return open_gpu(options, note);
  } catch (const Error& error) {
    // The CPU has bf16 too, but whoever has a card would rather change the precision.
    if (!may_fall_back || (options.precision == Precision::bf16 && gpu_runs_fp32(options.gpu)))
      throw unavailable("no GPU is usable: {}. Or use --device=cpu", error.what());
    cause = error.what();
  }
  return open_cpu(options, note, cause);
}

}  // namespace

int DeviceOptions::cpu_threads() const {
  if (threads) return *threads;
  return cores ? *cores : available_cores();
}

void DeviceOptions::serve_parameters_on_host() {
  gpu.update_on_host = make_host_update(choose_isa(isa), cores.value_or(1));
}

void require_cpu_precision(Precision precision, const std::optional<std::string>& why_no_gpu) {
  if (runs_on_cpu(precision)) return;
  throw unavailable("{} is not available on the CPU; use --precision=fp32 or bf16, or {}",
                    name_of(precision),
                    why_no_gpu ? "a GPU, of which none is usable: " + *why_no_gpu : "--device=gpu");
}

Device open_device(DeviceOptions options, const Notify& note) {
  options.gpu.warn = note;
  choose_isa(options.isa);  // one that this CPU lacks is an error on any device
  switch (options.kind) {
    case DeviceKind::reference:
      return {make_reference_backend(options.precision)};
    case DeviceKind::cpu:
      return open_cpu(options, note, std::nullopt);
    case DeviceKind::gpu:
    case DeviceKind::automatic:
      break;
  }
  const bool needs_gpu = options.kind == DeviceKind::gpu || !runs_on_cpu(options.precision);
  if (options.only_plans && needs_gpu)
    return {
        load_gpu_plugin().open_planner(options.gpu, options.precision, options.planned_gpu_bytes)};
  return open_gpu_or_fall_back(options, note);
}

}  // namespace enginebench
