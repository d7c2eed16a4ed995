#include "core/fusion.h"

#include <utility>

#include "core/graph_editor.h"
#include "core/schedule.h"

namespace enginebench {
namespace {

// Calls `edit` on the operation if it is one of Ops, and says whether that succeeded.
template <typename... Ops, typename Edit>
bool edit_as(Op& op, Edit edit) {
  return ((std::holds_alternative<Ops>(op) && edit(std::get<Ops>(op))) || ...);
}

// After relu and dropout, a positive output shows both that the unit was active and that it was
// kept. So the gradient needs neither the mask nor the ReLU's own output.
void fold_dropout_into_relu_grad(GraphEditor& editor, size_t index) {
  Node node = editor.node(index);
  if (!std::holds_alternative<op::ReluGrad>(node.op)) return;
  const auto backward = editor.producer(node.inputs[0]);
  const auto* mask = backward ? std::get_if<op::Dropout>(&editor.node(*backward).op) : nullptr;
  if (mask == nullptr) return;

  for (const size_t reader : editor.readers(node.inputs[1])) {
    const auto* forward = std::get_if<op::Dropout>(&editor.node(reader).op);
    if (forward == nullptr || forward->stream != mask->stream || reader > index) continue;
    node.op = op::ReluGrad{mask->scale()};
    node.inputs = {editor.node(*backward).inputs[0], editor.node(reader).outputs[0]};
    editor.replace(index, std::move(node));
    return;
  }
}

bool extend_epilogue(op::Epilogue& epilogue, const Op& next) {
  if (epilogue.dropout) return false;
  if (const auto* dropout = std::get_if<op::Dropout>(&next)) {
    epilogue.dropout = *dropout;
    return true;
  }
  if (epilogue.relu) return false;
  if (std::holds_alternative<op::Relu>(next)) return epilogue.relu = true;
  if (epilogue.bias || !std::holds_alternative<op::BiasAdd>(next)) return false;
  return epilogue.bias = true;
}

// Makes `op` do `next` as well, which takes its result as the first input.
bool absorb(Op& op, const Op& next) {
  if (const auto* relu_grad = std::get_if<op::ReluGrad>(&next)) {
    return edit_as<op::DenseGradInput, op::ConvGradInput>(op, [&](auto& product) {
      if (product.gate) return false;
      product.gate = relu_grad->scale;
      return true;
    });
  }
  if (const auto* update = std::get_if<op::Update>(&next)) {
    return edit_as<op::DenseGradWeights>(op, [&](auto& product) {
      if (product.update) return false;
      product.update = update->optimizer;
      return true;
    });
  }
  return edit_as<op::Dense, op::Conv>(
      op, [&](auto& product) { return extend_epilogue(product.epilogue, next); });
}

// Merges a node with the one that makes its first input, if nothing else reads that input.
void merge_with_producer(GraphEditor& editor, size_t index) {
  const Node& next = editor.node(index);
  if (next.inputs.empty() || !editor.is_read_once(next.inputs[0])) return;
  const auto producer = editor.producer(next.inputs[0]);
  if (!producer) return;

  Node merged = editor.node(*producer);
  if (merged.outputs[0] != next.inputs[0] || !absorb(merged.op, next.op)) return;
  merged.inputs.insert(merged.inputs.end(), next.inputs.begin() + 1, next.inputs.end());
  merged.outputs.erase(merged.outputs.begin());
  merged.outputs.insert(merged.outputs.begin(), next.outputs.begin(), next.outputs.end());
  editor.merge(*producer, index, std::move(merged));
}

// The weights' gradient reads all of dy anyway, so it can sum it for the bias.
void merge_bias_grad(GraphEditor& editor, size_t index) {
  const Node& sum = editor.node(index);
  if (!std::holds_alternative<op::BiasGrad>(sum.op)) return;
  for (const size_t reader : editor.readers(sum.inputs[0])) {
    Node merged = editor.node(reader);
    const auto add_bias = [&](auto& product) {
      return merged.inputs[1] == sum.inputs[0] && !std::exchange(product.bias, true);
    };
    if (!edit_as<op::DenseGradWeights, op::ConvGradWeights>(merged.op, add_bias)) continue;
    merged.outputs.push_back(sum.outputs[0]);
    editor.merge(reader, index, std::move(merged));
    return;
  }
}

}  // namespace

Graph fuse(Graph graph, const Backend& backend) {
  const auto rewrite_all = [&](auto rewrite) {
    GraphEditor editor(graph, backend);
    for (size_t index = 0; index < graph.nodes().size(); ++index) rewrite(editor, index);
    remove_unused_nodes(graph);
  };
  remove_unused_nodes(graph);
  rewrite_all(fold_dropout_into_relu_grad);
  rewrite_all(merge_bias_grad);
  hoist_updates(graph);
  rewrite_all(merge_with_producer);
  return graph;
}

}  // namespace enginebench
