#pragma once

#include "core/error.h"
#include "core/graph/graph.h"
#include "runtime/formats/onnx/document.h"
#include "runtime/onnx/tensors/layout.h"

namespace enginebench::onnx::importer {

class Builder;
struct Origin;
struct Weight;

struct Numbers {
  std::vector<double> values;
  std::string name = {};  // of the initializer, if they are one
};

// A tensor of the file, as a view of one of three things: numbers that are known now, a weight, or
// a value of the engine's graph. The engine computes whole numbers and booleans as floats.
struct Tensor {
  bool is_constant() const { return numbers != nullptr; }
  Shape shape() const { return shape_of(layout); }
  int64_t rank() const { return std::ssize(layout); }
  int64_t size(int64_t axis) const { return element_count(sizes_of(layout.at(axis))); }
  int64_t elements() const { return element_count(shape()); }
  // Counts from the end if it is negative. Throws if there is no such axis.
  int64_t axis(int64_t number) const;

  Tensor as(DataType other) const;
  // The same memory, seen in another way.
  Tensor with_layout(Layout other) const;
  bool is_same(const Tensor& other) const;

  Builder* builder = nullptr;
  DataType type = DataType::f32;
  Layout layout = {};
  std::shared_ptr<const Numbers> numbers = {};
  Weight* weight = nullptr;
  Value value = -1;
  bool is_batched = false;  // each example has its own
  const Origin* origin = nullptr;
  std::string_view name = {};  // in the file, if it has one
};

// How a tensor was made, by which the patterns look back.
struct Origin {
  std::string_view operation;
  std::vector<Tensor> operands;
  double constant = 0;
  Axes axes = {};
};

Tensor with_origin(Tensor x, Origin origin);
// Null unless that operation made it.
const Origin* made_by(const Tensor& x, std::string_view operation);

// An example's result must not depend on the others, or the batch size could not be free.
struct MixesExamples : Error {
  explicit MixesExamples(bool along_batch = false)
      : Error(ExitCode::bad_input, "it mixes the examples of a batch"),
        works_along_batch(along_batch) {}

  bool works_along_batch;  // if not, the importer may only have lost track of the examples
};

// Throws if a size is negative, or if the axes or elements are too many.
Shape checked(Shape shape);

Tensor constant(Builder& builder, const Shape& shape, Numbers numbers, DataType type);
Tensor scalar(const Tensor& like, double number);
// These take a constant. The first gives its elements in the order of its shape.
std::vector<double> numbers_of(const Tensor& x);
// Unset unless it is a constant whose elements are all the same.
std::optional<double> uniform_number(const Tensor& x);
// Turns the axes along which nothing changes into repeats.
Tensor compacted(const Tensor& x);

// A copy in the order of its shape.
Tensor made_contiguous(const Tensor& x);

// These five add nothing to the graph, except for a reshape that no strides can express.
Tensor reshape(const Tensor& x, const Shape& shape);
Tensor transpose(const Tensor& x, const Axes& order);
Tensor move_axis(const Tensor& x, int64_t from, int64_t to);
Tensor expand(const Tensor& x, const Shape& shape);
// The reverse of that: an axis that only repeats gets a size of 1.
Tensor without_repeats(const Tensor& x);

// A value with the elements of one example in the order of x's shape, in another shape of as many.
Value arrange(const Tensor& x, const Shape& shape);
// The same, and a copy for each example if x is not batched.
Value arrange_batched(const Tensor& x, const Shape& shape);
// A shape for those two that ends in `last`: the one that x's value has, if that will do.
Shape rows_shape(const Tensor& x, int64_t last);
// As a product's weights. It is the variable itself wherever the file's order allows.
Value arrange_weights(const Tensor& x);

}  // namespace enginebench::onnx::importer
