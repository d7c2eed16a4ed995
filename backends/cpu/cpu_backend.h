#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "backends/cpu/isa.h"
#include "core/backend.h"

namespace enginebench {

// Who runs the convolutions. `automatic` decides for each by its shape and the instruction set.
enum class ConvKernels { automatic, direct, onednn, winograd };
inline constexpr std::array<std::string_view, 4> kConvKernelNames = {"auto", "direct", "onednn",
                                                                     "winograd"};

struct CpuOptions {
  Isa isa = Isa::generic;
  int threads = 1;
  ConvKernels conv_kernels = ConvKernels::automatic;
  bool winograd = true;  // whether `automatic` may choose it
  // The operating system's number of each thread's core, or none for no pinning. Neighbours share
  // a NUMA node and a cache.
  std::vector<int> pinned_cores = {};
  Precision precision = Precision::fp32;  // or bf16

  // Whether oneDNN is to run even the convolutions that our kernels are best at in fp32.
  bool prefers_onednn() const { return conv_kernels == ConvKernels::onednn || chooses_amx(); }
  bool chooses_amx() const {
    return conv_kernels == ConvKernels::automatic && isa == Isa::amx &&
           precision == Precision::bf16;
  }
};

// oneDNN takes its cap once, so all backends of a process that reach it need the same `isa`.
std::unique_ptr<Backend> make_cpu_backend(const CpuOptions& options);

// For a parameter server on the host of a GPU.
HostUpdate make_host_update(Isa isa, int threads);

std::string onednn_version();
// Ubuntu 22.04's 2.2 gives wrong results for some convolutions, so one before 2.6 is never called.
bool is_onednn_too_old();
bool can_use_onednn(Isa isa);

}  // namespace enginebench
