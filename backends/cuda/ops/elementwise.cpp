#include "backends/cuda/ops/elementwise.h"

#include "backends/cuda/ops/lowerings.h"

namespace enginebench::cuda {
namespace {

void add_pointwise(Lowering& to, const Steps& steps) {
  const Tensor x = to.in(0);
  to.add_kernel("pointwise", pointwise(to, x, steps, to.out(0)));
}

// A range of a tensor's channels.
struct Band {
  Tensor tensor;
  Columns shape;
  int64_t first = 0;

  std::byte* start(const Binding& b) const {
    return b.address(tensor) + first * bytes_of(shape.element);
  }
  int64_t stride() const { return shape.channels * bytes_of(shape.element); }
};

void add_copy(Lowering& lowering, const Band& from, const Band& to) {
  lowering.add_kernel("copy_rows", [=](const Binding& b) {
    return CopyRows{from.start(b), from.stride(), to.start(b),
                    to.stride(),   to.shape.rows, std::min(from.stride(), to.stride())};
  });
}

}  // namespace

Unbound<Pointwise> pointwise(const Lowering& to, Tensor x, const Steps& steps, Tensor y) {
  const Shape& shape = to.graph().shape(to.node().outputs[0]);
  const op::Dropout dropout = steps.dropout.value_or(op::Dropout{});
  const int64_t example_size = steps.dropout ? element_count(shape) / shape[0] : 1;
  return
      [=, columns = to.columns(to.node().outputs[0]), step = to.step_values()](const Binding& b) {
        return Pointwise{.shape = columns,
                         .x = b.at(x),
                         .y = b.at(y),
                         .bias = b.floats(steps.bias),
                         .addend = b.at(steps.addend),
                         .relu = steps.relu,
                         .dropout_rate = dropout.rate,
                         .dropout_stream = dropout.stream,
                         .example_size = example_size,
                         .step = b.at<StepValues>(step),
                         .gate = b.at(steps.gate),
                         .gate_scale = steps.gate_scale};
      };
}

Unbound<BiasGrad> bias_grad(Lowering& to, size_t dy_input, Tensor dbias) {
  const Columns shape = to.columns(to.input(dy_input));
  return [=, dy = to.in(dy_input),
          scratch = to.scratch(column_scratch_bytes(shape))](const Binding& b) {
    return BiasGrad{shape, b.at(dy), b.floats(dbias), b.floats(scratch)};
  };
}

void lower(const op::Constant& op, Lowering& to) {
  to.add([op, result = to.out(0, Element::f32, Place::own)](const Binding& b) {
    b.upload(result, std::vector{op.value});
    return Kernel{};
  });
}

void lower(const op::Convert& op, Lowering& to) {
  const int64_t count = to.graph().type(to.input(0)).elements();
  to.add_kernel("cast", [=, bytes = to.in(0), y = to.out(0)](const Binding& b) {
    return Cast{b.at(bytes), Element::u8, b.at(y), y.element, count, op.divisor, op.offset};
  });
}

void lower(const op::Add& /*op*/, Lowering& to) { add_pointwise(to, {.addend = to.in(1)}); }

void lower(const op::BiasAdd& /*op*/, Lowering& to) {
  add_pointwise(to, {.bias = to.in_floats(1)});
}

void lower(const op::BiasGrad& /*op*/, Lowering& to) {
  to.add_kernel("sum_columns", bias_grad(to, 0, to.out(0)));
}

void lower(const op::Relu& /*op*/, Lowering& to) { add_pointwise(to, {.relu = true}); }

void lower(const op::ReluGrad& op, Lowering& to) {
  add_pointwise(to, {.gate = to.in(1), .gate_scale = op.scale});
}

void lower(const op::Tanh& /*op*/, Lowering& to) {
  to.add_kernel("tanh",
                [shape = to.columns(to.input(0)), x = to.in(0), y = to.out(0)](const Binding& b) {
                  return Tanh{shape, b.at(x), b.at(y)};
                });
}

void lower(const op::TanhGrad& /*op*/, Lowering& to) {
  to.add_kernel("tanh", [shape = to.columns(to.input(0)), dy = to.in(0), y = to.in(1),
                         dx = to.out(0)](const Binding& b) {
    return Tanh{shape, b.at(y), b.at(dx), b.at(dy)};
  });
}

void lower(const op::Dropout& op, Lowering& to) { add_pointwise(to, {.dropout = op}); }

void lower(const op::Accumulate& op, Lowering& to) {
  const Columns shape{Element::f32, 1, to.graph().type(to.input(0)).elements()};
  to.add_kernel("pointwise",
                [=, gradient = to.in_floats(0), sum = to.held(to.input(1))](const Binding& b) {
                  return Pointwise{.shape = shape,
                                   .x = b.at(gradient),
                                   .y = b.at(sum),
                                   .addend = op.restarts ? nullptr : b.at(sum)};
                });
}

void lower(const op::Concat& /*op*/, Lowering& to) {
  Band whole{to.out(0), to.columns(to.node().outputs[0])};
  for (size_t i = 0; i < to.node().inputs.size(); ++i) {
    const Band part{to.in(i), to.columns(to.input(i))};
    add_copy(to, part, whole);
    whole.first += part.shape.channels;
  }
}

void lower(const op::Slice& op, Lowering& to) {
  const Band whole{to.in(0), to.columns(to.input(0)), op.first};
  add_copy(to, whole, {to.out(0), to.columns(to.node().outputs[0])});
}

}  // namespace enginebench::cuda
