#include "backends/cpu/kernels/vectors.h"

namespace enginebench::cpu::KERNEL_TARGET {

Kernels kernels() {
  return {elementwise_kernels(), matrix_kernels(), loss_kernels(), norm_kernels(),
          pool_kernels(),        winograd_kernels, update,         multiply_add_in_registers};
}

}  // namespace enginebench::cpu::KERNEL_TARGET
