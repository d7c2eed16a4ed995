#include "core/passes/chains.h"

#include <algorithm>

#include "core/graph/op_traits.h"
#include "core/passes/graph_editor.h"
#include "core/passes/schedule.h"

namespace enginebench {
namespace {

// Joining a node that is further away would keep its result in memory for longer.
constexpr size_t kFurthestLink = 16;

template <typename Source>
op::Chain::Link link_of(const op::Elementwise& op, DType type, Source source_of_input) {
  op::Chain::Link link{op, {-1, -1, -1, -1}, type, -1};
  int input = 0;
  for (const int place : op.function.input_places(op.formula))
    link.sources[place] = source_of_input(input++);
  return link;
}

// The chain of those nodes. It stores only the results that others read.
Node chain_of(const GraphEditor& editor, const std::vector<size_t>& members) {
  Node chain{editor.node(members[0]).name, op::Chain{}, {}, {}};
  std::vector<Value> results;
  for (const size_t member : members) {
    for (const Value input : editor.node(member).inputs) {
      if (std::ranges::count(results, input) == 0 && !chain.reads(input))
        chain.inputs.push_back(input);
    }
    results.push_back(editor.node(member).outputs[0]);
  }
  std::vector<Value> sources = chain.inputs;
  sources.insert(sources.end(), results.begin(), results.end());
  for (const size_t member : members) {
    const Node& node = editor.node(member);
    const Value result = node.outputs[0];
    op::Chain::Link link = link_of(
        std::get<op::Elementwise>(node.op), editor.graph().type(result).dtype, [&](int input) {
          return static_cast<int>(std::ranges::find(sources, node.inputs[input]) - sources.begin());
        });
    size_t uses_within = 0;
    for (const size_t other : members)
      uses_within += std::ranges::count(editor.node(other).inputs, result);
    if (editor.use_count(result) > uses_within) {
      link.output = static_cast<int>(chain.outputs.size());
      chain.outputs.push_back(result);
    }
    std::get<op::Chain>(chain.op).links.push_back(link);
  }
  return chain;
}

// Takes in each node that follows directly or reads the chain, and can move up to it.
void grow_chain(GraphEditor& editor, size_t first, const Backend& backend) {
  const Graph& graph = editor.graph();
  const Node head = editor.node(first);
  std::vector<size_t> members{first};
  const auto is_in_chain = [&](Value value) {
    const Node* producer = editor.producer(value);
    return producer != nullptr && std::ranges::count(members, editor.index_of(*producer)) > 0;
  };
  const auto is_at_hand = [&](Value value) {
    const Node* producer = editor.producer(value);
    return producer == nullptr || editor.index_of(*producer) < first || is_in_chain(value);
  };
  bool variables_change = false;
  const size_t end = std::min(first + kFurthestLink, graph.nodes().size());
  for (size_t index = first + 1; index < end && members.size() < op::Chain::kMostLinks; ++index) {
    const Node& node = editor.node(index);
    variables_change |= changes_variables(node.op);
    if (!is_one_of<op::Elementwise>(node.op) ||
        graph.type(node.outputs[0]) != graph.type(head.outputs[0]) ||
        (index != members.back() + 1 && std::ranges::none_of(node.inputs, is_in_chain)) ||
        !std::ranges::all_of(node.inputs, is_at_hand) ||
        (variables_change && std::ranges::any_of(node.inputs, [&](Value input) {
           return graph.variable(input) != nullptr;
         })))
      continue;
    members.push_back(index);
    if (chain_of(editor, members).inputs.size() > op::Chain::kMostInputs) members.pop_back();
  }
  Node chain = chain_of(editor, members);
  if (members.size() == 1 || !backend.supports(chain)) return;
  for (const size_t member : members) editor.replace(member, {});
  editor.replace(first, std::move(chain));
}

}  // namespace

void fuse_chains(Graph& graph, const Backend& backend) {
  GraphEditor editor(graph);
  for (size_t index = 0; index < graph.nodes().size(); ++index) {
    if (is_one_of<op::Elementwise>(editor.node(index).op)) grow_chain(editor, index, backend);
  }
  remove_unused_nodes(graph);
}

op::Chain::Sources op::Chain::needed_for(const std::vector<int>& outputs,
                                         size_t input_count) const {
  Sources needed;
  for (size_t i = links.size(); i-- > 0;) {
    if (!needed[input_count + i] && std::ranges::count(outputs, links[i].output) == 0) continue;
    needed.set(input_count + i);
    for (const int source : links[i].sources) {
      if (source >= 0) needed.set(source);
    }
  }
  return needed;
}

std::vector<Value> inputs_for_output(const Node& node, size_t output) {
  const auto* chain = std::get_if<op::Chain>(&node.op);
  if (chain == nullptr) return node.inputs;
  const op::Chain::Sources needed =
      chain->needed_for({static_cast<int>(output)}, node.inputs.size());
  std::vector<Value> inputs;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (needed[i]) inputs.push_back(node.inputs[i]);
  }
  return inputs;
}

op::Chain as_chain(const op::Elementwise& op, DType type) {
  op::Chain chain{{link_of(op, type, [](int input) { return input; })}};
  chain.links[0].output = 0;
  return chain;
}

}  // namespace enginebench
