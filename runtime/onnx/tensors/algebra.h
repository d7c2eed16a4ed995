#pragma once

#include "runtime/onnx/tensors/tensor.h"

// What ONNX's operators are built from. Each works out its result at once if its operands are
// constants, and else adds nodes to the graph.
namespace enginebench::onnx::importer {

// elementwise.cpp. The functions are those of the engine's table.
double evaluate(Function function, double a, double b, double constant);
Tensor apply(Function function, const Tensor& x, double constant = 0);
Tensor apply(Function function, const Tensor& a, const Tensor& b);
Tensor where(const Tensor& condition, const Tensor& a, const Tensor& b);
// Of whole numbers. What leads to them then stays in fp32 in every precision.
Tensor kept_exact(const Tensor& x);
Tensor dropout(const Tensor& x, double rate);

inline Tensor operator+(const Tensor& a, const Tensor& b) { return apply("add", a, b); }
inline Tensor operator-(const Tensor& a, const Tensor& b) { return apply("subtract", a, b); }
inline Tensor operator*(const Tensor& a, const Tensor& b) { return apply("multiply", a, b); }
inline Tensor operator/(const Tensor& a, const Tensor& b) { return apply("divide", a, b); }
inline Tensor operator+(const Tensor& a, double b) { return a + scalar(a, b); }
inline Tensor operator*(const Tensor& a, double b) { return a * scalar(a, b); }
inline Tensor operator-(double a, const Tensor& b) { return scalar(b, a) - b; }
inline Tensor operator/(double a, const Tensor& b) { return scalar(b, a) / b; }

// selection.cpp
// Each position of the result is a weighted sum of positions along that axis. The map's own axis is
// ignored.
Tensor take(const Tensor& x, int64_t axis, op::Gather map);
Tensor slice(const Tensor& x, int64_t axis, int64_t first, int64_t count, int64_t step = 1);
// Counts a negative index from the end of an axis of that size. Throws for a constant beyond it.
Tensor from_start(const Tensor& indices, int64_t size);
// With a last axis of that size.
Tensor one_hot(const Tensor& indices, int64_t size);
// As ONNX's Gather.
Tensor gather(const Tensor& x, int64_t axis, const Tensor& indices);
Tensor concat(std::vector<Tensor> parts, int64_t axis);

// reductions.cpp. The axes stay, with a size of 1.
Tensor mean(const Tensor& x, const Axes& axes);
Tensor sum(const Tensor& x, const Axes& axes);
Tensor largest(const Tensor& x, const Axes& axes);
Tensor softmax(const Tensor& x, int64_t axis);
Tensor log_softmax(const Tensor& x, int64_t axis);

// products.cpp. As in NumPy.
Tensor matmul(const Tensor& a, const Tensor& b);

}  // namespace enginebench::onnx::importer
