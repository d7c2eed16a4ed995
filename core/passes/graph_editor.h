#pragma once

#include <optional>
#include <vector>

#include "core/graph/graph.h"

namespace enginebench {

// Questions and edits for rewrites. Node indices stay valid throughout.
class GraphEditor {
 public:
  explicit GraphEditor(Graph& graph);

  const Graph& graph() const { return graph_; }
  const Node& node(size_t index) const { return graph_.nodes()[index]; }
  // Null for an input or a variable.
  const Node* producer(Value value) const;
  size_t index_of(const Node& node) const { return &node - graph_.nodes().data(); }
  // A node is listed for each of its inputs that is the value.
  std::vector<size_t> readers(Value value) const { return readers_[value]; }
  // Those, and the graph's outputs.
  size_t use_count(Value value) const;
  // Whether that would keep every read on its side of a write.
  bool can_move(size_t from, size_t to) const;

  Value add_value_like(Value other);
  Value add_variable(Variable variable);
  // A node without outputs, such as {}, is as good as removed.
  void replace(size_t index, Node replacement);

 private:
  void record(size_t index);

  Graph& graph_;
  std::vector<std::optional<size_t>> producers_;  // these two are by Value
  std::vector<std::vector<size_t>> readers_;
};

}  // namespace enginebench
