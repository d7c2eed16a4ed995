#include "backends/cpu/ops/lowerings.h"
#include "backends/cpu/ops/shared_steps.h"

namespace enginebench::cpu {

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

void lower(const op::Tanh& /*op*/, NodeLowering& node) {
  const Buffer* x = node.in(0);
  add_elementwise_step(node, [=](const auto& kernels, int64_t at, int64_t count, float* y) {
    kernels.tanh(x->floats() + at, y, count);
  });
}

void lower(const op::TanhGrad& /*op*/, NodeLowering& node) {
  const Buffer* dy = node.in(0);
  const Buffer* y = node.in(1);
  add_elementwise_step(node, [=](const auto& kernels, int64_t at, int64_t count, float* dx) {
    kernels.tanh_grad(dy->floats() + at, y->floats() + at, dx, count);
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
