#include "core/passes/inference.h"

#include <fmt/format.h>

#include <cmath>
#include <span>

#include "core/graph/op_traits.h"
#include "core/passes/graph_editor.h"
#include "core/passes/schedule.h"

namespace enginebench {

InferenceGraph::InferenceGraph(Graph graph) : graph_(std::move(graph)) {
  GraphEditor editor(graph_);
  // The node that makes a value from a variable, for one reader alone.
  const auto only_source = [&](Value value) {
    const Node* node = editor.use_count(value) == 1 ? editor.producer(value) : nullptr;
    return node != nullptr && node->inputs.size() == 2 &&
                   graph_.variable(node->inputs[1]) != nullptr
               ? node
               : nullptr;
  };
  for (size_t index = 0; index < graph_.nodes().size(); ++index) {
    const Node norm = editor.node(index);
    if (!is_one_of<op::BatchNorm>(norm.op)) continue;
    Folding bias{{}, true, std::get<op::BatchNorm>(norm.op).epsilon, {}};
    for (const Value input : std::span(norm.inputs).subspan(1)) {
      if (const Variable* variable = graph_.variable(input)) bias.norm.push_back(*variable);
    }
    const Node* source = only_source(norm.inputs[0]);
    if (source != nullptr && computes(source->op, "add") &&
        graph_.shape(source->inputs[1]) == graph_.shape(norm.inputs[1])) {
      bias.source = *graph_.variable(source->inputs[1]);
      source = only_source(source->inputs[0]);
    }
    if (source == nullptr || !is_one_of<op::Dense, op::Conv>(source->op) ||
        bias.norm.size() + 1 != norm.inputs.size() ||
        graph_.shape(source->outputs[0]) != graph_.shape(norm.outputs[0]))
      continue;

    const auto add_folded = [&](Variable variable, Folding folding) {
      variable.name = fmt::format("{} folded {}", variable.name, foldings_.size());
      foldings_.emplace(variable.name, std::move(folding));
      return editor.add_variable(std::move(variable));
    };
    Node product = *source;
    const Variable weights = *graph_.variable(product.inputs[1]);
    product.inputs[1] = add_folded(weights, {weights, false, bias.epsilon, bias.norm});
    const Value shift = add_folded(bias.norm[2], bias);
    editor.replace(
        index, {product.name, op::Elementwise{"add"}, {product.outputs[0], shift}, norm.outputs});
    editor.replace(editor.index_of(*source), std::move(product));
  }
  remove_unused_nodes(graph_);
  const GraphEditor folded(graph_);
  std::erase_if(graph_.variables(),
                [&](const Variable& each) { return folded.use_count(each.value) == 0; });
  for (Variable& variable : graph_.variables()) variable.kind = Variable::Kind::constant;
}

std::vector<float> InferenceGraph::values_of(const Variable& variable,
                                             const ReadVariable& original) const {
  const auto found = foldings_.find(variable.name);
  if (found == foldings_.end()) return original(variable);
  const Folding& folding = found->second;
  std::vector<std::vector<float>> norm;
  norm.reserve(4);
  for (const Variable& each : folding.norm) norm.push_back(original(each));
  const size_t channels = norm[0].size();
  norm.resize(4, std::vector(channels, 1.0F));
  std::vector<float> values =
      folding.source ? original(*folding.source) : std::vector<float>(channels);
  const size_t row = values.size() / channels;
  for (size_t c = 0; c < channels; ++c) {
    const double scale = norm[3][c] / std::sqrt(double{norm[1][c]} + folding.epsilon);
    const double shift = folding.is_bias ? norm[2][c] - norm[0][c] * scale : 0;
    for (float& value : std::span(values).subspan(c * row, row))
      value = static_cast<float>(value * scale + shift);
  }
  return values;
}

}  // namespace enginebench
