#include "runtime/device.h"

#include "backends/reference/reference_backend.h"
#include "core/error.h"
#include "runtime/host/resources.h"

namespace enginebench {

Device open_device(const DeviceOptions& options) {
  constexpr std::string_view kWhyNoGpu = "this enginebench was built without CUDA";
  if (options.kind == DeviceKind::gpu) {
    throw unavailable("no GPU is usable: {}; use --device=cpu", kWhyNoGpu);
  }
  if (options.precision != Precision::fp32) {
    throw unavailable("{} is not available on the CPU; use --precision=fp32",
                      kPrecisionNames[static_cast<size_t>(options.precision)]);
  }
  const Isa isa = choose_isa(options.isa);
  if (options.kind == DeviceKind::reference) return {make_reference_backend(), {}};

  const int cores = available_cores();
  const int threads = options.threads.value_or(cores);
  Device device{make_cpu_backend({isa, threads, options.conv_kernels}), {}};
  if (options.kind == DeviceKind::automatic) {
    device.notes.push_back(fmt::format("using the CPU, as no GPU is usable: {}", kWhyNoGpu));
  }
  if (threads > cores) {
    device.notes.push_back(fmt::format(
        "{0} threads share {1} available cores, which is slow; try --threads={1}", threads, cores));
  }
  const char* from_environment = std::getenv("OMP_NUM_THREADS");
  if (!options.threads && from_environment != nullptr &&
      std::to_string(threads) != from_environment) {
    device.notes.push_back(
        fmt::format("OMP_NUM_THREADS has no effect; using {} threads, which "
                    "--threads changes",
                    threads));
  }
  return device;
}

}  // namespace enginebench
