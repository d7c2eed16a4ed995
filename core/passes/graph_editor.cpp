#include "core/passes/graph_editor.h"

#include <algorithm>

#include "core/graph/op_traits.h"

namespace enginebench {

GraphEditor::GraphEditor(Graph& graph)
    : graph_(graph), producers_(graph.value_count()), readers_(graph.value_count()) {
  for (size_t index = 0; index < graph.nodes().size(); ++index) record(index);
}

void GraphEditor::record(size_t index) {
  producers_.resize(graph_.value_count());
  readers_.resize(graph_.value_count());
  for (const Value input : node(index).inputs) readers_[input].push_back(index);
  for (const Value output : node(index).outputs) producers_[output] = index;
}

const Node* GraphEditor::producer(Value value) const {
  return producers_[value] ? &node(*producers_[value]) : nullptr;
}

size_t GraphEditor::use_count(Value value) const {
  return readers_[value].size() + std::ranges::count(graph_.outputs(), value);
}

Value GraphEditor::add_value_like(Value other) { return graph_.add_value(graph_.type(other)); }

Value GraphEditor::add_variable(Variable variable) {
  return graph_.add_variable(std::move(variable));
}

void GraphEditor::replace(size_t index, Node replacement) {
  for (const Value input : node(index).inputs) std::erase(readers_[input], index);
  for (const Value output : node(index).outputs) {
    if (producers_[output] == index) producers_[output].reset();
  }
  graph_.nodes()[index] = std::move(replacement);
  record(index);
}

bool GraphEditor::can_move(size_t from, size_t to) const {
  const Node& moved = node(from);
  for (size_t index = std::min(from, to) + 1; index < std::max(from, to); ++index) {
    const Node& passed = node(index);
    const bool either_writes = changes_variables(moved.op) || changes_variables(passed.op);
    const auto conflicts = [&](Value input) {
      return passed.makes(input) ||
             (either_writes && passed.reads(input) && producer(input) == nullptr);
    };
    if (std::ranges::any_of(moved.inputs, conflicts) ||
        std::ranges::any_of(moved.outputs, [&](Value output) { return passed.reads(output); })) {
      return false;
    }
  }
  return true;
}

}  // namespace enginebench
