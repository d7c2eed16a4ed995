#include "backends/cpu/recomputation.h"

#include <algorithm>
#include <span>

#include "core/graph/op_traits.h"

namespace enginebench::cpu {

Graph with_recomputation(Graph graph) {
  std::vector<Node>& nodes = graph.nodes();
  for (int64_t index = std::ssize(nodes) - 1; index >= 0; --index) {
    if (!is_one_of<op::BatchNorm>(nodes[index].op)) continue;
    Node again = nodes[index];
    const Value kept = again.outputs[0];
    const auto reads_it = [&](const Node& node) { return node.reads(kept); };
    const auto reader = std::find_if(nodes.begin() + index, nodes.end(), [&](const Node& node) {
      return reads_it(node) && !is_one_of<op::Conv>(node.op);
    });
    if (reader == nodes.end() || !is_one_of<op::ConvGradWeights>(reader->op)) continue;
    // Until this node has run, no update can have changed gamma or beta.
    const auto gradient = std::find_if(reader, nodes.end(), [&](const Node& node) {
      return is_one_of<op::BatchNormGrad>(node.op) &&
             std::ranges::equal(again.inputs, std::span(node.inputs).subspan(1));
    });
    if (gradient == nodes.end()) continue;

    again.outputs[0] = graph.add_value(graph.type(kept));
    for (Node& node : std::span(reader, nodes.end()))
      std::ranges::replace(node.inputs, kept, again.outputs[0]);
    nodes.insert(reader, std::move(again));
  }
  return graph;
}

}  // namespace enginebench::cpu
