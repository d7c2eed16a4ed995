#include "backends/cpu/recomputation.h"

#include <algorithm>
#include <span>

#include "backends/cpu/on_demand.h"
#include "core/graph/op_traits.h"

namespace enginebench::cpu {

Graph with_recomputation(Graph graph, const Target& target) {
  std::vector<Node>& nodes = graph.nodes();
  for (int64_t index = std::ssize(nodes) - 1; index >= 0; --index) {
    if (!is_one_of<op::BatchNorm, op::LayerNorm, op::Elementwise, op::Chain>(nodes[index].op) ||
        nodes[index].outputs.size() > 1)
      continue;
    Node again = nodes[index];
    const Value kept = again.outputs[0];
    const auto reader = std::find_if(nodes.begin() + index, nodes.end(), [&](const Node& node) {
      return node.reads(kept) && !is_one_of<op::Conv, op::Dense>(node.op);
    });
    if (reader == nodes.end() ||
        !is_one_of<op::ConvGradWeights, op::DenseGradWeights>(reader->op) ||
        reader->inputs[0] != kept)
      continue;
    const auto needs_it_stored = [&](const Node& node) {
      return node.reads(kept) && !reads_on_demand(graph, node, 0, target);
    };
    if (std::none_of(nodes.begin() + index, reader + 1, needs_it_stored)) continue;

    const auto is_at_hand = [&](Value input) {
      if (graph.variable(input) != nullptr) {
        return std::none_of(nodes.begin() + index, reader, [&](const Node& node) {
          return changes_variables(node.op) && node.reads(input);
        });
      }
      return std::any_of(reader, nodes.end(), [&](const Node& node) { return node.reads(input); });
    };
    if (!std::ranges::all_of(again.inputs, is_at_hand)) continue;

    again.outputs[0] = graph.add_value(graph.type(kept));
    for (Node& node : std::span(reader, nodes.end()))
      std::ranges::replace(node.inputs, kept, again.outputs[0]);
    nodes.insert(reader, std::move(again));
  }
  return graph;
}

}  // namespace enginebench::cpu
