#include "backends/cuda/ops/elementwise.h"
#include "backends/cuda/ops/lowerings.h"
#include "core/graph/op_traits.h"

namespace enginebench::cuda {
namespace {

// What follows a product: cuBLASLt's epilogue where that is faster, or else a kernel of ours.
struct Sequel {
  template <typename Args>
  void set_kernel(const char* kernel_name, const Unbound<Args>& arguments) {
    name = kernel_name;
    bind = [=](const Binding& b) { return Lowering::launcher(b, arguments(b)); };
  }

  std::string name;
  Unbound<Launch> bind;
  cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  Tensor epilogue_bias;
};

std::vector<Tuner::Source> sources_of(const Context& context, const Product& product,
                                      cublasLtEpilogue_t epilogue, const Operands& operands) {
  if (!product.is_dense) {
    return {
        [&] { return convolution_candidates({context.cudnn.get()}, product, context.options); }};
  }
  const auto matmuls_with = [&](cublasLtEpilogue_t wanted) -> Tuner::Source {
    return [&, wanted] {
      return matmul_candidates(context.cublas.get(), context.stream.get(), product, wanted,
                               operands);
    };
  };
  if (epilogue == CUBLASLT_EPILOGUE_DEFAULT) return {matmuls_with(epilogue)};
  return {matmuls_with(epilogue), matmuls_with(CUBLASLT_EPILOGUE_DEFAULT)};
}

Candidate plain_kernel(const Product& product, cudaStream_t stream) {
  return {"plain_product", false, [=](const Operands& operands) -> Launch {
            const PlainProduct args{product.direction, product.sliding(), product.y[3],
                                    operands.a,        operands.b,        operands.result};
            return [=] { launch(args, stream); };
          }};
}

void add_product(Lowering& to, Tensor result, const Sequel& sequel) {
  const Product product(to.graph(), to.node(), to.precision());
  // Candidates are only compared with a sequel of the same kind.
  const std::string kind =
      product.describe() + (product.is_dense ? " (" + describe(to.node().op) + ")" : "");
  to.add([=, a = to.in(0), b = to.in(1),
          scratch = to.scratch(product.scratch_bytes())](const Binding& binding) {
    Context& context = binding.context;
    const Operands operands{binding.at(a), binding.at(b), binding.at(result),
                            binding.at(sequel.epilogue_bias), binding.at(scratch)};
    const auto needs_sequel = [&](const Candidate& candidate) {
      return sequel.bind && !candidate.has_epilogue;
    };
    const auto prepare = [&](const Candidate& candidate) -> Launch {
      if (!needs_sequel(candidate)) return candidate.bind(operands);
      return [first = candidate.bind(operands), second = sequel.bind(binding)] {
        first();
        second();
      };
    };
    const Candidate& chosen =
        context.tuner.choose(kind, sources_of(context, product, sequel.epilogue, operands), prepare,
                             plain_kernel(product, context.stream.get()));
    return Kernel{chosen.name + (needs_sequel(chosen) ? ", " + sequel.name : ""), prepare(chosen)};
  });
}

void add_forward(Lowering& to, const op::Epilogue& epilogue, bool is_dense) {
  const Tensor y = to.out(0);
  Sequel sequel;
  if (epilogue.bias || epilogue.relu || epilogue.dropout) {
    const Steps steps{.bias = epilogue.bias ? to.in_floats(2) : Tensor{},
                      .relu = epilogue.relu,
                      .dropout = epilogue.dropout};
    sequel.set_kernel("pointwise", pointwise(to, y, steps, y));
  }
  // Dropout needs our kernel anyway, which then does the rest for free.
  if (is_dense && epilogue.bias && !epilogue.dropout) {
    sequel.epilogue = epilogue.relu ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS;
    sequel.epilogue_bias = to.read(to.input(2), y.element);
  }
  add_product(to, y, sequel);
}

// Cuts the node's dx out of the product's larger one.
void add_crop(Lowering& to, const Product& product, Tensor larger, Tensor dx) {
  const Shape shape = to.graph().shape(to.node().outputs[0]);
  const int64_t pixel = shape[3] * bytes_of(dx.element);
  const int64_t row = product.x[2] * pixel;
  const Tensor rows = to.scratch(shape[0] * shape[1] * row);
  to.add_kernel("copy_rows", [=](const Binding& b) {
    return CopyRows{b.address(larger) + product.top * row,
                    product.x[1] * row,
                    b.at(rows),
                    shape[1] * row,
                    shape[0],
                    shape[1] * row};
  });
  to.add_kernel("copy_rows", [=](const Binding& b) {
    return CopyRows{b.address(rows) + product.left * pixel,
                    row,
                    b.at(dx),
                    shape[2] * pixel,
                    shape[0] * shape[1],
                    shape[2] * pixel};
  });
}

void add_grad_input(Lowering& to, const op::GradEpilogue& then) {
  const Tensor dx = to.out(0);
  Sequel sequel;
  if (then.add || then.gate) {
    const Steps steps{.addend = then.add ? to.in(2) : Tensor{},
                      .gate = then.gate ? to.in(then.add ? 3 : 2) : Tensor{},
                      .gate_scale = then.gate.value_or(1)};
    sequel.set_kernel("pointwise", pointwise(to, dx, steps, dx));
  }
  const Product product(to.graph(), to.node(), to.precision());
  const int64_t elements = element_count(product.x);
  if (elements == to.graph().type(to.node().outputs[0]).elements())
    return add_product(to, dx, sequel);

  const Tensor larger = to.scratch(elements * bytes_of(dx.element));
  add_product(to, larger, {});
  add_crop(to, product, larger, dx);
  if (sequel.bind)
    to.add([sequel](const Binding& b) { return Kernel{sequel.name, sequel.bind(b)}; });
}

void add_grad_weights(Lowering& to, bool with_bias, bool is_dense) {
  const Tensor gradient = to.out(0);
  Sequel sequel;
  if (with_bias) {
    const Tensor dbias = to.out(1);
    sequel.set_kernel("sum_columns", bias_grad(to, 1, dbias));
    // cuBLASLt would write it in the product's type.
    if (is_dense && gradient.element == dbias.element) {
      sequel.epilogue = CUBLASLT_EPILOGUE_BGRADB;
      sequel.epilogue_bias = dbias;
    }
  }
  add_product(to, gradient, sequel);
}

}  // namespace

void lower(const op::Dense& op, Lowering& to) { add_forward(to, op.epilogue, true); }
void lower(const op::Conv& op, Lowering& to) { add_forward(to, op.epilogue, false); }
void lower(const op::DenseGradInput& op, Lowering& to) { add_grad_input(to, op.then); }
void lower(const op::ConvGradInput& op, Lowering& to) { add_grad_input(to, op.then); }
void lower(const op::DenseGradWeights& op, Lowering& to) { add_grad_weights(to, op.bias, true); }
void lower(const op::ConvGradWeights& op, Lowering& to) { add_grad_weights(to, op.bias, false); }

}  // namespace enginebench::cuda
