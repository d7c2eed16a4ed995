#include "core/passes/graph_editor.h"

#include <algorithm>

#include "core/graph/op_traits.h"

namespace enginebench {

std::optional<size_t> GraphEditor::producer(Value value) const {
  for (size_t index = 0; index < graph_.nodes().size(); ++index) {
    if (node(index).makes(value)) return index;
  }
  return std::nullopt;
}

std::vector<size_t> GraphEditor::readers(Value value) const {
  std::vector<size_t> found;
  for (size_t index = 0; index < graph_.nodes().size(); ++index) {
    if (node(index).reads(value)) found.push_back(index);
  }
  return found;
}

bool GraphEditor::is_read_once(Value value) const {
  auto uses = std::ranges::count(graph_.outputs(), value);
  for (const Node& each : graph_.nodes()) uses += std::ranges::count(each.inputs, value);
  return uses == 1;
}

void GraphEditor::replace(size_t index, Node replacement) {
  if (backend_.supports(replacement)) graph_.nodes()[index] = std::move(replacement);
}

void GraphEditor::merge(size_t kept, size_t absorbed, Node merged) {
  if (!can_move(absorbed, kept) || !backend_.supports(merged)) return;
  graph_.nodes()[kept] = std::move(merged);
  graph_.nodes()[absorbed] = {};
}

bool GraphEditor::can_move(size_t from, size_t to) const {
  const Node& moved = node(from);
  for (size_t index = std::min(from, to) + 1; index < std::max(from, to); ++index) {
    const Node& passed = node(index);
    const bool either_writes = changes_variables(moved.op) || changes_variables(passed.op);
    const auto conflicts = [&](Value input) {
      return passed.makes(input) ||
             (either_writes && passed.reads(input) && producer(input) == std::nullopt);
    };
    if (std::ranges::any_of(moved.inputs, conflicts) ||
        std::ranges::any_of(moved.outputs, [&](Value output) { return passed.reads(output); })) {
      return false;
    }
  }
  return true;
}

}  // namespace enginebench
