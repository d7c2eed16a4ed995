#pragma once

#include <library_types.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace enginebench::sim {

// A packed array that a library call reads or writes. The libraries compute in float.
struct Operand {
  size_t bytes() const { return count * (type == CUDA_R_32F ? 4 : 2); }
  // Tensor cores may cut a float to TF32 without rounding it, which is the worse case.
  std::vector<float> read(bool as_tf32) const;
  void write(const std::vector<float>& values) const;

  void* address;
  cudaDataType type;
  size_t count;
};

// The sums of a product of `a` and `b`, of which `settings` says all else. Tuning runs a product
// many times in a row, so the last one's are kept.
const std::vector<float>& product_sums(const std::vector<int64_t>& settings, const Operand& a,
                                       const Operand& b,
                                       const std::function<std::vector<float>()>& compute);

// A library may leave anything in its workspace.
void spoil_workspace(void* address, size_t bytes);

}  // namespace enginebench::sim
