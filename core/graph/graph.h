#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/graph/initializer.h"
#include "core/graph/ops.h"

namespace enginebench {

// Names a tensor within one graph.
using Value = int32_t;

// A tensor that outlives a step. Graphs that share a state refer to it by name.
struct Variable {
  // No step changes a constant, so a backend may prepare it once for all of them.
  enum class Kind { parameter, statistic, constant, optimizer_state, gradient_sum };

  // Whether it is part of a model, and not of its training.
  bool is_weight() const { return kind <= Kind::constant; }
  bool is_trained() const { return kind == Kind::parameter && !is_frozen; }
  std::string name;
  TensorType type;
  Initializer initializer = {};
  Kind kind = Kind::parameter;
  bool decays = true;  // whether weight decay applies to a parameter
  int owner = 0;       // the replica whose value counts, if they can differ
  bool is_frozen = false;
  bool is_saved_transposed = false;  // files hold it as [in, out], as transformers does for GPT-2
  // The shape that files give it, if that differs by more than the transposition.
  std::optional<Shape> saved_shape = {};
  Value value = -1;  // set by Graph::add_variable
};

// Gives a variable's values, in the order of its shape.
using ReadVariable = std::function<std::vector<float>(const Variable&)>;

struct Node {
  std::string name;  // the layer that it belongs to
  Op op;
  std::vector<Value> inputs;
  std::vector<Value> outputs;

  bool reads(Value value) const;
  bool makes(Value value) const;
};

// A static graph. Nodes run in their order, which matters because updates write in place.
class Graph {
 public:
  Value add_input(TensorType type);
  Value add_variable(Variable variable);
  // Infers the outputs' types, and throws if the inputs do not suit the operation.
  std::vector<Value> add_node(std::string name, Op op, std::vector<Value> inputs);
  // add_node for an operation with one output.
  Value apply(std::string name, Op op, std::vector<Value> inputs);
  // Returns the index by which an executable gives this value.
  int add_output(Value value);

  const TensorType& type(Value value) const { return types_[value]; }
  const Shape& shape(Value value) const { return types_[value].shape; }
  size_t value_count() const { return types_.size(); }
  const std::vector<Value>& inputs() const { return inputs_; }
  const std::vector<Value>& outputs() const { return outputs_; }
  const std::vector<Variable>& variables() const { return variables_; }
  std::vector<Variable>& variables() { return variables_; }
  // Null if the value is none.
  const Variable* variable(Value value) const;
  const std::vector<Node>& nodes() const { return nodes_; }
  std::vector<Node>& nodes() { return nodes_; }

  // For a rewrite, whose nodes then make it.
  Value add_value(TensorType type);
  void set_dtype(Value value, DType dtype) { types_[value].dtype = dtype; }

 private:
  std::vector<TensorType> types_;
  std::vector<Value> inputs_;
  std::vector<Value> outputs_;
  std::vector<Variable> variables_;
  std::vector<Node> nodes_;
};

}  // namespace enginebench
