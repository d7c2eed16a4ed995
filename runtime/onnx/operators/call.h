#pragma once

#include "runtime/onnx/tensors/algebra.h"
#include "runtime/onnx/tensors/builder.h"

namespace enginebench::onnx::importer {

using Sequence = std::vector<Tensor>;
using Operand = std::variant<Tensor, Sequence>;
using Integers = std::vector<int64_t>;

// A node with its operands. All of these throw if what they are asked for is not there.
struct Call {
  bool has(size_t input) const { return input < inputs.size() && inputs[input] != nullptr; }
  const Tensor& operator[](size_t input) const;
  const Sequence& sequence(size_t input) const;
  Sequence all() const;

  // Of an input that has to be known before any example is.
  const Tensor& known(size_t input) const;
  double number(size_t input) const;
  Integers integers(size_t input) const;
  int64_t integer(size_t input) const;

  template <typename T>
  std::optional<T> find(const std::string& attribute) const {
    const auto found = node.attributes.find(attribute);
    if (found == node.attributes.end()) return std::nullopt;
    if (const T* value = std::get_if<T>(&found->second)) return *value;
    throw bad_input("its attribute {} has the wrong type", attribute);
  }
  template <typename T>
  T need(const std::string& attribute) const {
    if (std::optional<T> value = find<T>(attribute)) return std::move(*value);
    throw bad_input("it lacks the attribute {}", attribute);
  }
  int64_t integer(const std::string& attribute, int64_t usual) const;
  bool flag(const std::string& attribute, bool usual = false) const;
  double number(const std::string& attribute, double usual) const;
  // One of those words, of which the first is the usual one.
  std::string choice(const std::string& attribute, std::initializer_list<const char*> words) const;
  // Of the first input.
  int64_t axis(int64_t usual) const { return (*this)[0].axis(integer("axis", usual)); }
  // Later opsets have made inputs of many attributes. Unset if there is neither.
  std::optional<Integers> list(size_t input, const std::string& attribute) const;
  Axes axes_of(const Integers& numbers) const;

  Tensor constant(const Shape& shape, std::vector<double> numbers, DataType type) const;

  const Document& document;
  const NodeProto& node;
  Builder& builder;
  std::vector<const Operand*> inputs;
  std::optional<float> dropout_rate;  // if the user has chosen one
};

struct Outputs {
  Outputs(Tensor only) : operands{std::move(only)} {}
  Outputs(const Sequence& each) : operands(each.begin(), each.end()) {}

  std::vector<Operand> operands;
};

// By their op_type. Each file of this folder has one family.
using Operators = std::map<std::string, std::function<Outputs(const Call&)>>;
Operators math_operators();
Operators reduction_operators();
Operators shape_operators();
Operators indexing_operators();
Operators window_operators();
Operators resize_operators();
Operators product_operators();
Operators norm_operators();
Operators attention_operators();
Operators recurrent_operators();
const Operators& all_operators();

Tensor constant_of(Builder& builder, const TensorProto& tensor);
Integers integers_of(const Tensor& x);
Tensor cast(const Tensor& x, DataType type);
// Adds zeros, or takes elements away where an amount is negative.
Tensor pad_with_zeros(const Tensor& x, int64_t axis, int64_t before, int64_t after);
// [channels] as [channels, 1, ...], to go with x [batch, channels, ...].
Tensor for_channels(const Tensor& vector, const Tensor& x);

}  // namespace enginebench::onnx::importer
