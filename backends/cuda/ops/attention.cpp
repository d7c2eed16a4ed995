#include "backends/cuda/kernels/attention.h"

#include "backends/cuda/ops/elementwise.h"
#include "backends/cuda/ops/lowerings.h"

namespace enginebench::cuda {
namespace {

// The attention's inputs start at `first`.
AttentionShape shape_of(const op::Attention& op, const Lowering& to, size_t first) {
  const TensorType& queries = to.graph().type(to.input(first));
  const Shape& values = to.graph().shape(to.input(first + op.operand_count() - 1));
  return {queries.dtype,
          queries.shape[0],
          static_cast<int>(op.heads),
          static_cast<int>(values[2] / (op.packed ? 3 : 1) / op.heads),
          static_cast<int>(queries.shape[1]),
          static_cast<int>(values[1]),
          op.packed,
          op.causal,
          op.masked};
}

// `tensor` gives each of the one or three.
Unbound<QueriesKeysValues> three_parts(const AttentionShape& shape,
                                       const std::function<Tensor(size_t)>& tensor) {
  const Tensor first = tensor(0);
  const Tensor second = shape.packed ? first : tensor(1);
  const Tensor third = shape.packed ? first : tensor(2);
  const int64_t offset = shape.packed ? shape.width() * size_of(shape.element) : 0;
  return [=](const Binding& b) {
    return QueriesKeysValues{b.address(first), b.address(second) + offset,
                             b.address(third) + 2 * offset};
  };
}

Unbound<Attention> forward_of(const op::Attention& op, Lowering& to, size_t first, Tensor y,
                              Tensor log_sums) {
  const AttentionShape shape = shape_of(op, to, first);
  return [=, operands = three_parts(shape, [&](size_t i) { return to.in(first + i); }),
          mask = op.masked ? to.in(first + op.operand_count()) : Tensor{},
          step = to.step_values()](const Binding& b) {
    return Attention{shape,
                     operands(b),
                     b.at<int32_t>(mask),
                     op.scale,
                     op.dropout.rate,
                     op.dropout.stream,
                     b.at<StepValues>(step),
                     b.at(y),
                     b.floats(log_sums)};
  };
}

}  // namespace

void lower(const op::Attention& op, Lowering& to) {
  to.add_kernel("attention", forward_of(op, to, 0, to.out(0), to.out(1)));
}

void lower(const op::AttentionGrad& op, Lowering& to) {
  const AttentionShape shape = shape_of(op.attention, to, op.kFirstOperand);
  to.add_kernel("attention_grad",
                [forward = forward_of(op.attention, to, op.kFirstOperand, to.in(1), to.in(2)),
                 dy = to.in(0), gradients = three_parts(shape, [&](size_t i) { return to.out(i); }),
                 scratch = to.scratch(to.graph().type(to.input(2)).bytes())](const Binding& b) {
                  return AttentionGrad{forward(b), b.at(dy), gradients(b), b.floats(scratch)};
                });
}

}  // namespace enginebench::cuda
