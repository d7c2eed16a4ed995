#include "backends/cpu/ops/elementwise.h"

#include "backends/cpu/ops/lowerings.h"
#include "core/random.h"

namespace enginebench::cpu {
namespace {

// Calls run(kernels, first element, count, output there) over the node's output.
template <typename Run>
void add_elementwise_step(NodeLowering& node, Run run) {
  node.add_range_step(element_count(node.out_shape(0)), 1,
                      [run, kernels = node.kernels(), y = node.out(0)](Range range, const Task&) {
                        run(kernels->elementwise, range.first, range.count,
                            y->floats() + range.first);
                      });
}

}  // namespace

void DropoutPass::operator()(const float* x, float* y, Range range, const StepInputs& step) const {
  for (int64_t at = range.first; at < range.end();) {
    const int64_t example = step.first_example + at / example_size;
    const int64_t element = at % example_size;
    const int64_t count = std::min(example_size - element, range.end() - at);
    kernels->elementwise.dropout(x + at, y + at, count,
                                 dropout_key(step.seed, step.step, dropout.stream, example),
                                 element, dropout.rate);
    at += count;
  }
}

void add_dropout_step(NodeLowering& node, const op::Dropout& dropout, const Buffer* x) {
  const int64_t count = element_count(node.out_shape(0));
  const DropoutPass pass{node.kernels(), dropout, count / node.out_shape(0)[0]};
  node.add_range_step(count, 1, [pass, x, y = node.out(0)](Range range, const Task& task) {
    pass(x->floats(), y->floats(), range, task.step);
  });
}

void add_relu_grad_step(NodeLowering& node, float scale, const Buffer* dy, const Buffer* y) {
  add_elementwise_step(node, [=](const auto& kernels, int64_t at, int64_t count, float* dx) {
    kernels.relu_grad(dy->floats() + at, y->floats() + at, dx, count, scale);
  });
}

void lower(const op::Constant& op, NodeLowering& node) {
  node.add_step(1, {}, [op, y = node.out(0)](const Task&) { *y->floats() = op.value; });
}

void lower(const op::Convert& op, NodeLowering& node) {
  const Buffer* x = node.in(0);
  add_elementwise_step(node, [=](const auto& kernels, int64_t at, int64_t count, float* y) {
    kernels.convert(x->as<uint8_t>() + at, y, count, op.divisor, op.offset);
  });
}

void lower(const op::Add& /*op*/, NodeLowering& node) {
  const Buffer* a = node.in(0);
  const Buffer* b = node.in(1);
  add_elementwise_step(node, [=](const auto& kernels, int64_t at, int64_t count, float* y) {
    kernels.add(a->floats() + at, b->floats() + at, y, count);
  });
}

void lower(const op::Relu& /*op*/, NodeLowering& node) {
  const Buffer* x = node.in(0);
  add_elementwise_step(node, [=](const auto& kernels, int64_t at, int64_t count, float* y) {
    kernels.relu(x->floats() + at, y, count);
  });
}

void lower(const op::ReluGrad& op, NodeLowering& node) {
  add_relu_grad_step(node, op.scale, node.in(0), node.in(1));
}

void lower(const op::Dropout& op, NodeLowering& node) { add_dropout_step(node, op, node.in(0)); }

void lower(const op::BiasAdd& /*op*/, NodeLowering& node) {
  const int64_t channels = node.in_shape(0).back();
  const Kernels* kernels = node.kernels();
  const Buffer* x = node.in(0);
  const Buffer* bias = node.in(1);
  const Buffer* y = node.out(0);
  const int64_t rows = element_count(node.in_shape(0)) / channels;
  node.add_range_step(rows, channels, [=](Range range, const Task&) {
    for (int64_t at = range.first * channels; at < range.end() * channels; at += channels) {
      kernels->elementwise.add(x->floats() + at, bias->floats(), y->floats() + at, channels);
    }
  });
}

void lower(const op::BiasGrad& /*op*/, NodeLowering& node) {
  const int64_t channels = node.in_shape(0).back();
  const int64_t rows = element_count(node.in_shape(0)) / channels;
  const Kernels* kernels = node.kernels();
  const Buffer* dy = node.in(0);
  const Buffer* sums = node.out(0);
  node.add_range_step(channels, rows, [=](Range range, const Task&) {
    kernels->matrix.sum_rows(dy->floats() + range.first, channels, rows, range.count,
                             sums->floats() + range.first, false);
  });
}

}  // namespace enginebench::cpu
