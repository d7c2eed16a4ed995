#include <algorithm>

#include "backends/cpu/denormals.h"
#include "backends/cpu/openmp_scope.h"
#include "backends/cpu/target.h"

namespace enginebench {

HostUpdate make_host_update(Isa isa, int threads) {
  return [threads, update = cpu::Target({isa}).kernels.update](
             const Optimizer& optimizer, const StepInputs& step, std::span<const float> gradient,
             float* weights, std::array<float*, 2> slots) {
    constexpr int64_t kBlock = 16384;
    const int64_t count = std::ssize(gradient);
    const StepSize size = step_size(optimizer, step.learning_rate, step.step);
    const cpu::OpenMpScope scope(threads);
#pragma omp parallel for num_threads(threads) if (count > kBlock)
    for (int64_t first = 0; first < count; first += kBlock) {
      const cpu::FlushDenormals flush;
      const auto at = [&](float* values) { return values != nullptr ? values + first : nullptr; };
      update(optimizer, size,
             {&gradient[first],
              at(weights),
              {at(slots[0]), at(slots[1])},
              std::min(kBlock, count - first)});
    }
  };
}

}  // namespace enginebench
