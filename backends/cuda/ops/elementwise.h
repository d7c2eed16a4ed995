#pragma once

#include "backends/cuda/ops/lowering.h"

namespace enginebench::cuda {

// Makes the kernel's arguments, once the memory is known.
template <typename Args>
using Unbound = std::function<Args(const Binding&)>;

// What a Pointwise kernel does between x and y.
struct Steps {
  Tensor bias = {};
  Tensor addend = {};
  bool relu = false;
  std::optional<op::Dropout> dropout = {};
  Tensor gate = {};
  float gate_scale = 1;
};

// y holds the node's first output.
Unbound<Pointwise> pointwise(const Lowering& to, Tensor x, const Steps& steps, Tensor y);

Unbound<BiasGrad> bias_grad(Lowering& to, size_t dy_input, Tensor dbias);

}  // namespace enginebench::cuda
