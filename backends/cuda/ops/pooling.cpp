#include "backends/cuda/ops/elementwise.h"
#include "backends/cuda/ops/lowerings.h"

namespace enginebench::cuda {
namespace {

void add_pool(Lowering& to, const Window& window, Tensor taps) {
  const Tensor x = to.in(0);
  const Sliding sliding = sliding_of(x.element, to.graph().shape(to.input(0)), window);
  to.add_kernel("pool", [=, y = to.out(0)](const Binding& b) {
    return Pool{sliding, b.at(x), b.at(y), b.at<uint8_t>(taps)};
  });
}

void add_pool_grad(Lowering& to, const Window& window, const Shape& x_shape, Tensor taps) {
  const Tensor dy = to.in(0);
  const Sliding sliding = sliding_of(dy.element, x_shape, window);
  to.add_kernel("pool_grad", [=, dx = to.out(0)](const Binding& b) {
    return PoolGrad{sliding, b.at(dy), b.at<uint8_t>(taps), b.at(dx)};
  });
}

}  // namespace

void lower(const op::MaxPool& op, Lowering& to) { add_pool(to, op.window, to.out(1)); }

// A pool has one thread for each window, which is too few for a mean over many cells.
void lower(const op::AveragePool& op, Lowering& to) {
  const Shape& x = to.graph().shape(to.input(0));
  const MiddleSums sums{DType::f32, x[0], x[1] * x[2], x[3]};
  if (!op.window.covers(x[1], x[2]) || (sums.parts() == 1 && !sums.takes_warps()))
    return add_pool(to, op.window, {});
  add_middle_sums(to, {x, to.graph().shape(to.node().outputs[0])},
                  1 / static_cast<float>(sums.count));
}

void lower(const op::MaxPoolGrad& op, Lowering& to) {
  add_pool_grad(to, op.window, op.input_shape, to.in(1));
}

void lower(const op::AveragePoolGrad& op, Lowering& to) {
  add_pool_grad(to, op.window, op.input_shape, {});
}

}  // namespace enginebench::cuda
