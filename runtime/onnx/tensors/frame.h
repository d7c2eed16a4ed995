#pragma once

#include "runtime/onnx/tensors/tensor.h"

namespace enginebench::onnx::importer {

// Lines up the operands of an operation that works on their last axes, and treats all positions in
// the others alike. Those outer axes are broadcast against each other and put in the order in which
// memory has them, so that the largest operand need not be moved. The batch is taken out, and so
// is an axis that every operand only repeats.
class Frame {
 public:
  Frame(std::vector<Tensor> tensors, int64_t own_axes);

  // As [outer..., its own axes...].
  const Tensor& operator[](size_t operand) const { return operands_[operand]; }
  const Shape& outer() const { return outer_; }
  // The operand that has set the order.
  size_t leader() const { return leader_; }
  bool is_batched() const { return operands_[leader_].is_batched; }
  // How many of the outer axes come before an operand's first own axis in memory.
  int64_t axes_before_own(size_t operand) const;

  // A value of the graph in that shape, with the first operand's type.
  Tensor view(Value y, const Shape& shape) const;
  // Gives y [outer..., any axes...] the outer axes that the file has.
  Tensor result(const Tensor& y) const;
  Tensor result(Value y, const Shape& own) const { return result(view(y, joined(outer_, own))); }

 private:
  Shape file_shape_;  // of the outer axes
  Factors parts_;     // of those, with a stride that only tells the batch and repeats from the rest
  Axes order_;        // of the parts that are left
  Shape outer_;
  std::vector<Tensor> operands_;
  size_t leader_ = 0;
};

// As in NumPy. Throws if they do not fit each other.
Shape broadcast(const Shape& a, const Shape& b);

}  // namespace enginebench::onnx::importer
