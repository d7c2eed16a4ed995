#include "core/passes/schedule.h"

#include <algorithm>

#include "core/graph/op_traits.h"

namespace enginebench {

void remove_unused_nodes(Graph& graph) {
  std::vector<bool> used(graph.value_count());
  for (const Value output : graph.outputs()) used[output] = true;

  std::vector<Node> kept;
  for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend(); ++node) {
    if (!changes_variables(node->op) &&
        std::ranges::none_of(node->outputs, [&](Value output) { return used[output]; })) {
      continue;
    }
    for (const Value input : node->inputs) used[input] = true;
    kept.push_back(std::move(*node));
  }
  std::ranges::reverse(kept);
  graph.nodes() = std::move(kept);
}

void hoist_updates(Graph& graph) {
  std::vector<Node>& nodes = graph.nodes();
  for (auto update = nodes.begin(); update != nodes.end(); ++update) {
    if (!is_one_of<op::Update, op::Accumulate, op::Exchange>(update->op)) continue;
    const auto blocks = [&](const Node& node) {
      // Exchanges keep their order, which all replicas must share.
      if (is_one_of<op::Exchange>(update->op) &&
          (is_one_of<op::Exchange, op::AwaitExchanges>(node.op) || node.reads(update->inputs[0])))
        return true;
      return node.makes(update->inputs[0]) ||
             (changes_variables(node.op) && node.reads(update->inputs[0])) ||
             std::any_of(update->inputs.begin() + 1, update->inputs.end(),
                         [&](Value value) { return node.reads(value) || node.makes(value); });
    };
    const auto blocker = std::find_if(std::reverse_iterator(update), nodes.rend(), blocks);
    std::rotate(blocker.base(), update, update + 1);
  }
}

}  // namespace enginebench
