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

void add_grad_epilogue_step(NodeLowering& node, const GradOperands& then) {
  if (then.addend == nullptr && then.gate == nullptr) return;
  add_elementwise_step(node, [=](const auto& kernels, int64_t at, int64_t count, float* dx) {
    // In pieces, so that the second pass finds the first one's result in the cache.
    constexpr int64_t kPiece = 1024;
    for (int64_t i = 0; i < count; i += kPiece) {
      const int64_t piece = std::min(kPiece, count - i);
      if (then.addend != nullptr) kernels.add(dx + i, then.addend_at(at + i), dx + i, piece);
      if (then.gate == nullptr) continue;
      kernels.relu_grad(dx + i, then.gate_at(at + i), dx + i, piece, then.gate_scale);
    }
  });
}

void add_reduction_step(NodeLowering& node, const Buffer* sums, int64_t offset, int64_t stride,
                        int64_t slices, size_t output) {
  const Kernels* kernels = node.kernels();
  const Buffer* total = node.out(output);
  node.add_range_step(element_count(node.out_shape(output)), slices, [=](Range range, const Task&) {
    kernels->matrix.sum_rows(sums->floats() + offset + range.first, stride, slices, range.count,
                             total->floats() + range.first, false);
  });
}

void add_copy_step(NodeLowering& node, int64_t pixels, int64_t channels, const Buffer* from,
                   int64_t from_channel, const Buffer* to, int64_t to_channel) {
  node.add_range_step(pixels, channels, [=](Range range, const Task&) {
    for (int64_t pixel = range.first; pixel < range.end(); ++pixel) {
      std::copy_n(from->pixel(pixel) + from_channel, channels, to->pixel(pixel) + to_channel);
    }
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
  const Kernels* kernels = node.kernels();
  const Buffer* dy = node.in(0);
  const Buffer* y = node.in(1);
  const Buffer* dx = node.out(0);
  const int64_t channels = dx->pixel_step;
  const bool has_gaps = dy->is_view() || y->is_view();
  node.add_range_step(pixel_count(node.out_shape(0)), channels, [=](Range range, const Task&) {
    const int64_t run = has_gaps ? 1 : range.count;
    for (int64_t at = range.first; at < range.end(); at += run) {
      kernels->elementwise.relu_grad(dy->pixel(at), y->pixel(at), dx->pixel(at), run * channels,
                                     op.scale);
    }
  });
}

void lower(const op::Dropout& op, NodeLowering& node) { add_dropout_step(node, op, node.in(0)); }

void lower(const op::BiasAdd& /*op*/, NodeLowering& node) {
  const int64_t channels = node.in_shape(0).back();
  const Kernels* kernels = node.kernels();
  const Buffer* x = node.in(0);
  const Buffer* bias = node.in(1);
  const Buffer* y = node.out(0);
  const int64_t rows = pixel_count(node.in_shape(0));
  node.add_range_step(rows, channels, [=](Range range, const Task&) {
    for (int64_t at = range.first * channels; at < range.end() * channels; at += channels) {
      kernels->elementwise.add(x->floats() + at, bias->floats(), y->floats() + at, channels);
    }
  });
}

void lower(const op::BiasGrad& /*op*/, NodeLowering& node) {
  const int64_t channels = node.in_shape(0).back();
  const int64_t rows = pixel_count(node.in_shape(0));
  const Kernels* kernels = node.kernels();
  const Buffer* dy = node.in(0);
  const Buffer* sums = node.out(0);
  node.add_range_step(channels, rows, [=](Range range, const Task&) {
    kernels->matrix.sum_rows(dy->floats() + range.first, channels, rows, range.count,
                             sums->floats() + range.first, false);
  });
}

}  // namespace enginebench::cpu
