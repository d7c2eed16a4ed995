#include "core/graph/graph.h"

#include <algorithm>

#include "core/error.h"
#include "core/graph/shape_inference.h"

namespace enginebench {

bool Node::reads(Value value) const { return std::ranges::find(inputs, value) != inputs.end(); }

bool Node::makes(Value value) const { return std::ranges::find(outputs, value) != outputs.end(); }

Value Graph::add_value(TensorType type) {
  if (std::ranges::any_of(type.shape, [](int64_t extent) { return extent < 1; })) {
    throw bad_input("a tensor of shape {} is empty; every size must be 1 or more",
                    to_string(type.shape));
  }
  types_.push_back(std::move(type));
  return static_cast<Value>(types_.size() - 1);
}

Value Graph::add_input(TensorType type) {
  if (type.role == Role::weights)
    throw bad_input("weights cannot be an input; make them a variable");
  return inputs_.emplace_back(add_value(std::move(type)));
}

Value Graph::add_variable(Variable variable) {
  if (std::ranges::find(variables_, variable.name, &Variable::name) != variables_.end()) {
    throw bad_input("two variables are called {}; give each layer its own name", variable.name);
  }
  variable.value = add_value(variable.type);
  return variables_.emplace_back(std::move(variable)).value;
}

std::vector<Value> Graph::add_node(std::string name, Op op, std::vector<Value> inputs) {
  std::vector<TensorType> input_types;
  input_types.reserve(inputs.size());
  for (const Value input : inputs) input_types.push_back(types_.at(input));

  std::vector<Value> outputs;
  for (TensorType& type : infer_types(name, op, input_types)) {
    outputs.push_back(add_value(std::move(type)));
  }
  nodes_.push_back({std::move(name), std::move(op), std::move(inputs), outputs});
  return outputs;
}

Value Graph::apply(std::string name, Op op, std::vector<Value> inputs) {
  return add_node(std::move(name), std::move(op), std::move(inputs)).at(0);
}

const Variable* Graph::variable(Value value) const {
  const auto found = std::ranges::lower_bound(variables_, value, {}, &Variable::value);
  return found != variables_.end() && found->value == value ? &*found : nullptr;
}

int Graph::add_output(Value value) {
  if (!is_float(type(value).dtype)) throw bad_input("an output must hold floats");
  outputs_.push_back(value);
  return static_cast<int>(outputs_.size() - 1);
}

}  // namespace enginebench
