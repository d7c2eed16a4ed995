#include "backends/cuda/ops/lowerings.h"

namespace enginebench::cuda {
namespace {

// x is input `first`, and the others follow it.
template <typename Op>
auto normalizing(const Op& op, bool relu, Lowering& to, size_t first) {
  return [op, relu, shape = to.columns(to.input(first)), x = to.in(first), mean = to.in(first + 1),
          variance = to.in(first + 2), beta = to.in(first + 3),
          gamma = op.gamma ? to.in(first + 4) : Tensor{}](const Binding& b) {
    return Normalizing{shape,          b.at(x),         b.floats(mean), b.floats(variance),
                       b.floats(beta), b.floats(gamma), op.epsilon,     relu};
  };
}

}  // namespace

void lower(const op::Moments& /*op*/, Lowering& to) {
  const Columns shape = to.columns(to.input(0));
  to.add_kernel(
      "sum_columns", [=, x = to.in(0), mean = to.out(0), variance = to.out(1),
                      scratch = to.scratch(column_scratch_bytes(shape))](const Binding& b) {
        return Moments{shape, b.at(x), b.floats(mean), b.floats(variance), b.floats(scratch)};
      });
}

void lower(const op::TrackMoments& op, Lowering& to) {
  const std::array in = {to.in(0), to.in(1), to.in(2), to.in(3)};
  to.add_kernel("track_moments",
                [=, channels = to.columns(to.input(0)).channels](const Binding& b) {
                  return TrackMoments{channels,
                                      b.floats(in[0]),
                                      b.floats(in[1]),
                                      b.floats(in[2]),
                                      b.floats(in[3]),
                                      op.decay,
                                      static_cast<float>(op.unbiasing())};
                });
}

void lower(const op::BatchNorm& op, Lowering& to) {
  const Tensor addend = op.epilogue.add ? to.in(to.node().inputs.size() - 1) : Tensor{};
  to.add_kernel("batch_norm", [=, norm = normalizing(op, op.epilogue.relu, to, 0),
                               y = to.out(0)](const Binding& b) {
    return BatchNorm{norm(b), b.at(addend), b.at(y)};
  });
}

void lower(const op::BatchNormGrad& op, Lowering& to) {
  const Columns shape = to.columns(to.input(0));
  const Tensor dgamma = op.gamma ? to.out(2) : to.scratch(shape.channels * size_of(DType::f32));
  const Tensor scratch = to.scratch(column_scratch_bytes(shape));
  to.add_kernel("sum_columns, batch_norm_grad",
                [=, norm = normalizing(op, op.relu, to, 1), dy = to.in(0), dx = to.out(0),
                 dbeta = to.out(1)](const Binding& b) {
                  return BatchNormGrad{norm(b),         b.at(dy),         b.at(dx),
                                       b.floats(dbeta), b.floats(dgamma), b.floats(scratch)};
                });
}

}  // namespace enginebench::cuda
