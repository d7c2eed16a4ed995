#include "backends/cpu/ops/shared_stages.h"

#include "core/graph/op_traits.h"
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

void add_dropout_stage(NodeLowering& node, const op::Dropout& dropout, const Buffer* x) {
  const int64_t count = element_count(node.out_shape(0));
  const DropoutPass pass{node.kernels(), dropout, count / node.out_shape(0)[0]};
  node.add_range_stage(count, 1, [pass, x, y = node.out(0)](Range range, const Task& task) {
    pass(x->floats(), y->floats(), range, task.step);
  });
}

BoundEpilogue::BoundEpilogue(const op::Epilogue& epilogue, const NodeLowering& node)
    : op::Epilogue(epilogue) {
  const EpilogueInputs inputs(epilogue, node.input_count());
  if (inputs.bias) bias_values = node.in(*inputs.bias);
  if (inputs.addend) addend = node.in(*inputs.addend);
  if (inputs.relu_output) relu_output = node.in(*inputs.relu_output);
}

void overwrite_addend(NodeLowering& node, const op::Epilogue& epilogue) {
  if (const auto addend = EpilogueInputs(epilogue, node.input_count()).addend)
    node.overwrite_input(*addend);
}

void add_reduction_stage(NodeLowering& node, const Buffer* sums, int64_t offset, int64_t stride,
                         int64_t slices, size_t output) {
  const Kernels* kernels = node.kernels();
  const Buffer* total = node.out(output);
  node.add_range_stage(
      element_count(node.out_shape(output)), slices, [=](Range range, const Task&) {
        kernels->matrix.sum_rows(sums->floats() + offset + range.first, stride, slices, range.count,
                                 total->floats() + range.first, false);
      });
}

void add_copy_stage(NodeLowering& node, int64_t pixels, int64_t channels, const Buffer* from,
                    int64_t from_channel, const Buffer* to, int64_t to_channel) {
  node.add_range_stage(pixels, channels, [=](Range range, const Task&) {
    for (int64_t pixel = range.first; pixel < range.end(); ++pixel) {
      std::copy_n(from->pixel(pixel) + from_channel, channels, to->pixel(pixel) + to_channel);
    }
  });
}

}  // namespace enginebench::cpu
