#pragma once

#include <optional>
#include <vector>

#include "core/backend.h"
#include "core/graph/graph.h"

namespace enginebench {

// Questions and edits for rewrites. An edit that the backend cannot run, or that would change the
// order of a read and a write, is dropped. Node indices stay valid throughout.
class GraphEditor {
 public:
  GraphEditor(Graph& graph, const Backend& backend) : graph_(graph), backend_(backend) {}

  const Node& node(size_t index) const { return graph_.nodes()[index]; }
  std::optional<size_t> producer(Value value) const;
  template <typename Kind>
  std::optional<size_t> producer_as(Value value) const {
    const auto index = producer(value);
    return index && std::holds_alternative<Kind>(node(*index).op) ? index : std::nullopt;
  }
  std::vector<size_t> readers(Value value) const;
  // Whether one input of one node is the value's only use.
  bool is_read_once(Value value) const;

  Value add_value_like(Value other) { return graph_.add_value(graph_.type(other)); }
  void replace(size_t index, Node replacement);
  // Puts `merged` in the place of node `kept`, and leaves node `absorbed` empty.
  void merge(size_t kept, size_t absorbed, Node merged);

 private:
  bool can_move(size_t from, size_t to) const;

  Graph& graph_;
  const Backend& backend_;
};

}  // namespace enginebench
