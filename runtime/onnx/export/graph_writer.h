#pragma once

#include "core/graph/graph.h"
#include "runtime/formats/onnx/document.h"

namespace enginebench::onnx::exporting {

using Integers = std::vector<int64_t>;
using Attributes = std::map<std::string, AttributeValue>;

// For each axis of a tensor in the file, that of the engine's value.
using Order = std::vector<int64_t>;
Order same_order(size_t rank);
Order channels_first(size_t rank);
// Where the file has that axis of the value.
int64_t place_of(int64_t axis, const Order& order);
Shape in_order(const Shape& shape, const Order& order);

// A tensor in the file that holds one of the engine's values.
struct Form {
  std::string name;
  Order order;
};

// Collects an ONNX graph, and knows in which forms that has each value of the engine's. So a value
// is transposed only when a reader needs another order, and then only once.
class GraphWriter {
 public:
  explicit GraphWriter(const Graph& graph);

  const Graph& graph() const { return graph_; }
  GraphProto& proto() { return proto_; }

  // `wanted`, with a number if that is taken.
  std::string unique_name(const std::string& wanted);
  // The nodes that follow are named after it.
  void begin_layer(std::string name) { layer_ = std::move(name); }

  // These add a node, and return the name of its result. Equal constants are one node.
  std::string node(const std::string& op_type, std::vector<std::string> inputs,
                   Attributes attributes = {});
  std::string scalar(float value);
  std::string integers(const Integers& values);
  std::string constant(TensorProto tensor);
  std::string cast(const std::string& x, DataType type);
  std::string reshape(const std::string& x, const Shape& shape);
  // Calls `make` only the first time that it sees the key.
  std::string once(const std::string& key, const std::function<std::string()>& make);

  void define(Value value, Form form) { forms_[value].push_back(std::move(form)); }
  bool is_defined(Value value) const { return !forms_[value].empty(); }
  // The one in which it was made.
  Form form_of(Value value) const;
  std::string as(Value value, const Order& order);
  std::string plain(Value value) { return as(value, same_order(graph_.shape(value).size())); }
  // With its elements in the engine's sequence, though axes of size 1 may lie elsewhere.
  std::string in_sequence(Value value);

  // The node that adds a bias to the product's result, if nothing else reads that.
  const Node* bias_after(const Node& product) const;

 private:
  const Graph& graph_;
  GraphProto proto_;
  std::string layer_;
  std::map<std::string, int64_t> names_;  // with the last number that each was given
  std::map<std::string, std::string> made_;
  std::vector<std::vector<Form>> forms_;
  std::vector<std::vector<const Node*>> readers_;  // null stands for an output
};

}  // namespace enginebench::onnx::exporting
