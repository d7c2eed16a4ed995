#include "runtime/onnx/patterns/attention.h"
#include "runtime/onnx/tensors/algebra.h"
#include "runtime/onnx/tensors/builder.h"
#include "runtime/onnx/tensors/frame.h"

namespace enginebench::onnx::importer {
namespace {

Tensor swapped(const Tensor& x) { return move_axis(x, -1, -2); }

// Whether all examples, and all its leading axes, share one matrix.
bool is_one_matrix(const Tensor& x) {
  return !x.is_batched && product_of(without_repeats(x).shape(), 0, x.rank() - 2) == 1;
}

// x [..., rows, in] and weights [..., in, out].
Tensor dense_product(const Tensor& x, const Tensor& weights) {
  const Shape shape = weights.shape();
  const int64_t in = shape[shape.size() - 2];
  const Tensor matrix = weights.with_layout({weights.layout.end() - 2, weights.layout.end()});
  const Frame frame({x}, 1);
  const bool is_one_row = frame[0].elements() == in;
  // A dense layer flattens its input itself.
  const Shape rows = is_one_row && x.value >= 0 && x.builder->shape(x.value)[0] == 1 &&
                             is_contiguous(frame[0].layout) && x.builder->shape(x.value).size() > 1
                         ? x.builder->shape(x.value)
                         : rows_shape(frame[0], in);
  const Value y = x.builder->add(op::Dense{!is_one_row && rows.size() > 2},
                                 {arrange(frame[0], rows), arrange_weights(swapped(matrix))});
  const Tensor result = frame.result(y, {shape.back()});
  return expand(result,
                broadcast(result.shape(), joined({shape.begin(), shape.end() - 2}, {1, 1})));
}

Tensor batched_product(const Tensor& a, const Tensor& b) {
  const Frame frame({a, b}, 2);
  op::MatMul product;
  const auto operand = [&](const Tensor& x, bool& transposes) {
    transposes = !is_contiguous(x.layout) && is_contiguous(swapped(x).layout);
    const Tensor stored = transposes ? swapped(x) : x;
    const Shape shape{1, element_count(frame.outer()), stored.size(x.rank() - 2),
                      stored.size(x.rank() - 1)};
    return frame.is_batched() ? arrange_batched(stored, shape) : arrange(stored, shape);
  };
  const std::vector operands{operand(frame[0], product.transposes_a),
                             operand(frame[1], product.transposes_b)};
  return frame.result(a.builder->add(product, operands), {a.size(a.rank() - 2), b.shape().back()});
}

bool has_examples_in_rows(const Tensor& x) {
  return std::ranges::any_of(x.layout[x.rank() - 2], &Factor::is_batch);
}

// The examples become a leading axis of their own, over which b is broadcast.
Tensor product_for_each_example(const Tensor& a, const Tensor& b) {
  const Shape outer = broadcast(a.with_layout({a.layout.begin(), a.layout.end() - 2}).shape(),
                                b.with_layout({b.layout.begin(), b.layout.end() - 2}).shape());
  const Factors& rows = a.layout[a.rank() - 2];
  const int64_t batch = a.builder->file_batch();
  const int64_t each = a.size(a.rank() - 2) / batch;
  const int64_t before =
      element_count(sizes_of({rows.begin(), std::ranges::find_if(rows, &Factor::is_batch)}));
  const int64_t depth = a.shape().back();
  const int64_t columns = b.shape().back();
  const Tensor split = reshape(expand(a, joined(outer, {batch * each, depth})),
                               joined(outer, {before, batch, each / before, depth}));
  const Shape examples = joined({batch}, outer);
  const Tensor y =
      batched_product(reshape(move_axis(split, -3, 0), joined(examples, {each, depth})), b);
  return reshape(move_axis(reshape(y, joined(examples, {before, each / before, columns})), 0, -3),
                 joined(outer, {batch * each, columns}));
}

Tensor product_of_matrices(const Tensor& a, const Tensor& b) {
  if (is_one_matrix(b)) return dense_product(a, b);
  if (!b.is_batched && has_examples_in_rows(a)) return product_for_each_example(a, b);
  if (!a.is_batched && (is_one_matrix(a) || has_examples_in_rows(swapped(b))))
    return swapped(product_of_matrices(swapped(b), swapped(a)));
  return batched_product(a, b);
}

Tensor without_axis(const Tensor& x, int64_t axis) {
  Shape shape = x.shape();
  shape.erase(shape.begin() + x.axis(axis));
  return reshape(x, shape);
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  if (a.rank() == 0 || b.rank() == 0) throw bad_input("it cannot multiply a scalar");
  if (b.rank() == 1) return without_axis(matmul(a, reshape(b, {b.size(0), 1})), -1);
  if (a.rank() == 1) return without_axis(matmul(reshape(a, {1, a.size(0)}), b), -2);
  if (a.shape().back() != b.size(b.rank() - 2))
    throw bad_input("it cannot multiply {} by {}", to_string(a.shape()), to_string(b.shape()));
  if ((a.is_constant() && b.is_constant()) || a.elements() == 0 || b.elements() == 0) {
    const Tensor terms =
        reshape(a, joined(a.shape(), {1})) * move_axis(reshape(b, joined(b.shape(), {1})), -1, -3);
    return without_axis(sum(terms, {terms.rank() - 2}), -2);
  }
  if (const auto y = recognise_attention(a, b)) return *y;
  return with_origin(product_of_matrices(a, b), {"matmul", {a, b}});
}

}  // namespace enginebench::onnx::importer
