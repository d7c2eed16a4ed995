#include "core/passes/fusion.h"

#include <algorithm>
#include <utility>

#include "core/graph/op_traits.h"
#include "core/passes/graph_editor.h"
#include "core/passes/schedule.h"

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
  if (!is_one_of<op::ReluGrad>(node.op)) return;
  const auto backward = editor.producer_as<op::Dropout>(node.inputs[0]);
  if (!backward) return;
  const auto mask = std::get<op::Dropout>(editor.node(*backward).op);

  for (const size_t reader : editor.readers(node.inputs[1])) {
    const auto* forward = std::get_if<op::Dropout>(&editor.node(reader).op);
    if (forward == nullptr || forward->stream != mask.stream || reader > index) continue;
    node.op = op::ReluGrad{mask.scale()};
    node.inputs = {editor.node(*backward).inputs[0], editor.node(reader).outputs[0]};
    editor.replace(index, std::move(node));
    return;
  }
}

// A window's maximum is positive exactly when the cell that it came from is. So a ReLU's gradient
// can be taken on the smaller tensor, and the ReLU's own output need not be kept.
void move_relu_grad_before_max_pool(GraphEditor& editor, size_t index) {
  Node gate = editor.node(index);
  if (!is_one_of<op::ReluGrad>(gate.op) || !editor.is_read_once(gate.inputs[0])) return;
  const auto backward = editor.producer_as<op::MaxPoolGrad>(gate.inputs[0]);
  if (!backward) return;
  Node spread = editor.node(*backward);
  const auto forward = editor.producer_as<op::MaxPool>(spread.inputs[1]);
  if (!forward || editor.node(*forward).inputs[0] != gate.inputs[1]) return;

  const Value gated = editor.add_value_like(spread.inputs[0]);
  spread.outputs = std::exchange(gate.outputs, {gated});
  gate.inputs = {std::exchange(spread.inputs[0], gated), editor.node(*forward).outputs[0]};
  editor.replace(*backward, std::move(gate));
  editor.replace(index, std::move(spread));
}

// Batch norm's gradient reads x anyway, and can tell from it where the ReLU after it was active.
void fold_relu_grad_into_batch_norm(GraphEditor& editor, size_t index) {
  Node node = editor.node(index);
  auto* norm_grad = std::get_if<op::BatchNormGrad>(&node.op);
  const auto gate =
      norm_grad != nullptr ? editor.producer_as<op::ReluGrad>(node.inputs[0]) : std::nullopt;
  if (!gate) return;
  // After a fold of dropout, the gate's y is no ReLU's output.
  const auto relu = editor.producer_as<op::Relu>(editor.node(*gate).inputs[1]);
  const auto norm =
      relu ? editor.producer_as<op::BatchNorm>(editor.node(*relu).inputs[0]) : std::nullopt;
  if (!norm || !std::ranges::equal(editor.node(*norm).inputs, std::span(node.inputs).subspan(1)))
    return;
  norm_grad->relu = true;
  node.inputs[0] = editor.node(*gate).inputs[0];
  editor.replace(index, std::move(node));
}

bool extend_epilogue(op::Epilogue& epilogue, const Op& next) {
  if (epilogue.dropout) return false;
  if (const auto* dropout = std::get_if<op::Dropout>(&next)) {
    epilogue.dropout = *dropout;
    return true;
  }
  if (epilogue.relu) return false;
  if (is_one_of<op::Relu>(next)) return epilogue.relu = true;
  if (epilogue.bias || !is_one_of<op::BiasAdd>(next)) return false;
  return epilogue.bias = true;
}

bool extend_epilogue(op::GradEpilogue& then, const Op& next) {
  if (then.gate) return false;
  if (const auto* relu_grad = std::get_if<op::ReluGrad>(&next)) {
    then.gate = relu_grad->scale;
    return true;
  }
  return is_one_of<op::Add>(next) && !std::exchange(then.add, true);
}

// Makes `op` do `next` as well, which takes its result as the first input.
bool absorb(Op& op, const Op& next) {
  if (auto* norm = std::get_if<op::BatchNorm>(&op)) {
    if (norm->relu) return false;
    if (is_one_of<op::Relu>(next)) return norm->relu = true;
    return is_one_of<op::Add>(next) && !std::exchange(norm->add, true);
  }
  if (auto* product = std::get_if<op::DenseGradWeights>(&op)) {
    const auto* update = std::get_if<op::Update>(&next);
    if (product->update || update == nullptr || update->scaled) return false;
    product->update = update->optimizer;
    return true;
  }
  return edit_as<op::Dense, op::Conv>(
             op, [&](auto& product) { return extend_epilogue(product.epilogue, next); }) ||
         edit_as<op::DenseGradInput, op::ConvGradInput>(
             op, [&](auto& product) { return extend_epilogue(product.then, next); });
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
  if (!is_one_of<op::BiasGrad>(sum.op)) return;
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
  rewrite_all(move_relu_grad_before_max_pool);
  rewrite_all(fold_dropout_into_relu_grad);
  rewrite_all(fold_relu_grad_into_batch_norm);
  rewrite_all(merge_bias_grad);
  hoist_updates(graph);
  rewrite_all(merge_with_producer);
  return graph;
}

}  // namespace enginebench
