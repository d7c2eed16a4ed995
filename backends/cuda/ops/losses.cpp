#include "backends/cuda/ops/lowerings.h"

namespace enginebench::cuda {
namespace {

auto loss_terms(const op::Loss& loss, Lowering& to) {
  const bool has_labels = loss.kind == op::LossKind::cross_entropy;
  const Columns shape = to.columns(to.input(0));
  const float weight =
      loss.weight / static_cast<float>(shape.rows * (has_labels ? 1 : shape.channels));
  return [=, prediction = to.in(0), labels = has_labels ? to.in(1) : Tensor{},
          target = has_labels ? Tensor{} : to.in(1)](const Binding& b) {
    return LossTerms{shape, b.at(prediction), b.at<int32_t>(labels), b.floats(target), weight};
  };
}

}  // namespace

void lower(const op::Softmax& /*op*/, Lowering& to) {
  to.add_kernel("softmax", [shape = to.columns(to.input(0)), logits = to.in(0),
                            y = to.out(0)](const Binding& b) {
    return Softmax{shape, b.at(logits), b.floats(y)};
  });
}

void lower(const op::Loss& op, Lowering& to) {
  to.add_kernel("loss", [terms = loss_terms(op, to), divergence = to.divergence(), loss = to.out(0),
                         sum = to.grid_sum()](const Binding& b) {
    return Loss{terms(b), b.floats(divergence), b.floats(loss), sum(b)};
  });
}

void lower(const op::LossGrad& op, Lowering& to) {
  to.add_kernel("loss_grad", [terms = loss_terms(op.loss, to), scale = to.in(2),
                              gradient = to.out(0)](const Binding& b) {
    return LossGrad{terms(b), b.floats(scale), b.at(gradient)};
  });
}

}  // namespace enginebench::cuda
