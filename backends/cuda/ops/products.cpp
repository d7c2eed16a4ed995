#include "backends/cuda/ops/elementwise.h"
#include "backends/cuda/ops/lowerings.h"
#include "core/graph/op_traits.h"
#include "core/passes/element_types.h"

namespace enginebench::cuda {
namespace {

// What follows a product: cuBLASLt's epilogue where that is faster, or else a kernel of ours.
struct Finish {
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

// `arguments` makes one of the structs of kernels.h from Operands.
template <typename Arguments>
Candidate our_kernel(const char* name, cudaStream_t stream, const Arguments& arguments) {
  return {name, false, [=](const Operands& operands) -> Launch {
            return [stream, args = arguments(operands)] { launch(args, stream); };
          }};
}

Candidate depthwise_kernel(const Product& product, cudaStream_t stream) {
  return our_kernel("depthwise", stream, [=](const Operands& at) {
    return Depthwise{product.direction, product.sliding(),      at.a, at.b, at.result,
                     at.scratch,        product.scratch_bytes()};
  });
}

Candidate plain_kernel(const Product& product, cudaStream_t stream) {
  if (product.matrices) {
    return our_kernel("plain_matmul", stream,
                      [element = activation_type(product.precision),
                       shape = *product.matrices](const Operands& at) {
                        return PlainMatmul{element, shape, at.a, at.b, at.result};
                      });
  }
  return our_kernel("plain_product", stream, [=](const Operands& at) {
    return PlainProduct{
        product.direction, product.sliding(), product.y[3], product.groups, at.a, at.b, at.result};
  });
}

std::vector<Tuner::Source> sources_of(const Context& context, const Product& product,
                                      cublasLtEpilogue_t epilogue, const Operands& operands) {
  const Tuner::Source convolutions = [&] {
    return convolution_candidates({context.cudnn.get()}, product, context.options);
  };
  // Ours comes first for a run that times nothing, as cuDNN's first choice may be a general engine.
  if (product.is_depthwise())
    return {[&] { return std::vector{depthwise_kernel(product, context.stream.get())}; },
            convolutions};
  if (!product.matrices) return {convolutions};
  const auto matmuls_with = [&](cublasLtEpilogue_t wanted) -> Tuner::Source {
    return [&, wanted] {
      return matmul_candidates(context.cublas.get(), context.stream.get(), product, wanted,
                               operands);
    };
  };
  if (epilogue == CUBLASLT_EPILOGUE_DEFAULT) return {matmuls_with(epilogue)};
  return {matmuls_with(epilogue), matmuls_with(CUBLASLT_EPILOGUE_DEFAULT)};
}

// TF32 is the backend's way of multiplying floats. Any other precision shows in the operands' type.
Product product_of(const Lowering& to) {
  const DType type = to.graph().type(to.input(0)).dtype;
  return {to.graph(), to.node(),
          to.precision() == Precision::tf32 ? Precision::tf32 : precision_of(type)};
}

void add_product(Lowering& to, Tensor result, const Finish& finish) {
  const Product product = product_of(to);
  // Candidates are only compared with an epilogue of the same kind.
  const std::string kind =
      product.describe() + (product.matrices ? " (" + describe(to.node().op) + ")" : "");
  const bool swaps_inputs = product.matrices && product.direction == Direction::grad_weights;
  to.add([=, a = to.in(swaps_inputs ? 1 : 0), b = to.in(swaps_inputs ? 0 : 1),
          scratch = to.scratch(product.scratch_bytes())](const Binding& binding) {
    Context& context = binding.context;
    const Operands operands{binding.at(a), binding.at(b), binding.at(result),
                            binding.at(finish.epilogue_bias), binding.at(scratch)};
    const auto needs_kernel = [&](const Candidate& candidate) {
      return finish.bind && !candidate.has_epilogue;
    };
    const auto prepare = [&](const Candidate& candidate) -> Launch {
      if (!needs_kernel(candidate)) return candidate.bind(operands);
      return [first = candidate.bind(operands), second = finish.bind(binding)] {
        first();
        second();
      };
    };
    const Candidate& chosen =
        context.tuner.choose(kind, sources_of(context, product, finish.epilogue, operands), prepare,
                             plain_kernel(product, context.stream.get()));
    return Kernel{chosen.name + (needs_kernel(chosen) ? ", " + finish.name : ""), prepare(chosen)};
  });
}

// Cuts the node's dx out of the product's larger one.
void add_crop(Lowering& to, const Product& product, Tensor larger, Tensor dx) {
  const Shape shape = to.graph().shape(to.node().outputs[0]);
  const int64_t pixel = shape[3] * size_of(dx.element);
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

void add_with_epilogue(Lowering& to, const op::Epilogue& parts) {
  const Tensor y = to.out(0);
  const bool needs_our_kernel = parts.add || parts.relu_grad || parts.dropout;
  Finish finish;
  if (needs_our_kernel || parts.bias || parts.relu)
    finish.set_kernel("epilogue", epilogue_kernel(to, parts, y, y));
  const Product product = product_of(to);
  if (product.matrices && parts.bias && !needs_our_kernel) {
    // cuBLASLt wants the bias in the result's type.
    finish.epilogue_bias = is_16_bit(y.element) ? to.narrow_copy(to.input(2)) : to.in(2);
    if (finish.epilogue_bias.buffer >= 0)
      finish.epilogue = parts.relu ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS;
  }
  const int64_t elements =
      element_count(product.direction == Direction::forward ? product.y : product.x);
  if (elements == to.graph().type(to.node().outputs[0]).elements())
    return add_product(to, y, finish);
  const Tensor larger = to.scratch(elements * size_of(y.element));
  add_product(to, larger, {});
  add_crop(to, product, larger, y);
  if (finish.bind)
    to.add([finish](const Binding& b) { return Kernel{finish.name, finish.bind(b)}; });
}

void add_grad_weights(Lowering& to, bool with_bias, bool is_dense) {
  const Tensor gradient = to.out(0);
  Finish finish;
  if (with_bias) {
    const Tensor dbias = to.out(1);
    finish.set_kernel("sum_columns", channel_sums(to, to.columns(to.input(1)), to.in(1), dbias));
    // cuBLASLt would write it in the product's type.
    if (is_dense && gradient.element == dbias.element) {
      finish.epilogue = CUBLASLT_EPILOGUE_BGRADB;
      finish.epilogue_bias = dbias;
    }
  }
  add_product(to, gradient, finish);
}

}  // namespace

void lower(const op::Dense& op, Lowering& to) { add_with_epilogue(to, op.epilogue); }
void lower(const op::Conv& op, Lowering& to) { add_with_epilogue(to, op.epilogue); }
void lower(const op::DenseGradInput& op, Lowering& to) { add_with_epilogue(to, op.epilogue); }
void lower(const op::ConvGradInput& op, Lowering& to) { add_with_epilogue(to, op.epilogue); }
void lower(const op::DenseGradWeights& op, Lowering& to) { add_grad_weights(to, op.bias, true); }
void lower(const op::ConvGradWeights& op, Lowering& to) { add_grad_weights(to, op.bias, false); }
void lower(const op::MatMul& /*op*/, Lowering& to) { add_product(to, to.out(0), {}); }

}  // namespace enginebench::cuda
