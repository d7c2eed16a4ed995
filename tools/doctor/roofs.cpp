#include "tools/doctor/roofs.h"

#include "backends/cpu/probes.h"
#include "core/graph/layers.h"
#include "core/names.h"
#include "core/passes/fusion.h"
#include "tools/doctor/examination.h"
#include "tools/doctor/matrix_load.h"

namespace enginebench::doctor {
namespace {

// One row times a matrix that no cache holds does little but read that.
double gpu_gb_per_sec(const Backend& gpu) {
  constexpr int64_t kSide = 8192;
  Graph graph;
  graph.add_output(dense(graph, "stream", graph.add_input({{1, kSide}}), kSide, Activation::none,
                         {.bias = false}));
  const auto state = gpu.create_state(graph.variables());
  graph = optimize(std::move(graph), gpu);
  const auto executable = gpu.compile(graph, *state);
  std::ranges::fill(executable->input(0), std::byte{});
  const double seconds = typical_seconds(0.2, [&] {
    executable->run({});
    executable->output(0);
  });
  return static_cast<double>(gpu.traffic(graph).planned.bytes) / seconds / 1e9;
}

}  // namespace

std::optional<Roofs> measure_roofs(const Backend& backend, const MemoryBudget& budget) {
  constexpr int kBursts = 6;
  const DeviceInfo info = backend.describe();
  if (info.gpu) return Roofs{MatrixLoad(backend, 64, 4096).gflops(0.3), gpu_gb_per_sec(backend)};
  if (info.device != "cpu") return std::nullopt;
  const auto used = static_cast<Isa>(choose("instruction set", info.isa, kIsaNames));
  const Isa isa = has_bf16_products(used) ? Isa::avx512 : used;
  double gflops = has_bf16_products(used) ? MatrixLoad(backend, 64, 1024).gflops(0.1) : 0;
  for (int burst = 0; burst < kBursts; ++burst)
    gflops = std::max(gflops, cpu::run_arithmetic(isa, info.threads, 0.025).gflops);
  return Roofs{gflops,
               cpu::memory_bandwidth(isa, info.threads, streaming_bytes(budget.sure_room())) / 1e9};
}

}  // namespace enginebench::doctor
