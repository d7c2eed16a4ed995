#include "backends/cpu/ops/shared_steps.h"

#include "core/random.h"

namespace enginebench::cpu {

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

}  // namespace enginebench::cpu
