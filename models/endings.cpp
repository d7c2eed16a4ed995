#include "models/endings.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <ranges>

#include "core/graph/layers.h"
#include "core/graph/op_traits.h"
#include "models/log_softmax.h"

namespace enginebench {
namespace {

// The Transposes and Reshapes that make an output, with one activation among them at most.
struct Ending {
  Ending(const Graph& graph, Value output) : source(output) {
    skip_layout(graph);
    if (skip_activation(graph)) {
      logits = source;
      nodes_after_activation = nodes.size();
      skip_layout(graph);
    }
  }

  std::span<const Node> after_activation() const {
    return std::span(nodes).last(nodes_after_activation);
  }

  Value source;
  std::vector<Node> nodes;  // without the activation
  FinalActivation activation = FinalActivation::none;
  Value logits = -1;
  size_t nodes_after_activation = 0;

 private:
  void skip_layout(const Graph& graph) {
    for (const Node* node = maker_of(graph, source);
         node != nullptr && is_one_of<op::Transpose, op::Reshape>(node->op);
         node = maker_of(graph, source)) {
      nodes.insert(nodes.begin(), *node);
      source = node->inputs[0];
    }
  }

  bool skip_activation(const Graph& graph) {
    const Node* node = maker_of(graph, source);
    if (node == nullptr) return false;
    if (const std::optional<Value> input = logits_of_log_softmax(graph, source)) {
      activation = FinalActivation::log_softmax;
      source = *input;
    } else if (is_one_of<op::Softmax>(node->op) || computes(node->op, "sigmoid")) {
      activation =
          is_one_of<op::Softmax>(node->op) ? FinalActivation::softmax : FinalActivation::sigmoid;
      source = node->inputs[0];
    } else if (computes(node->op, "log")) {
      Ending inner = *this;
      inner.source = node->inputs[0];
      inner.skip_layout(graph);
      const Node* softmax = maker_of(graph, inner.source);
      if (softmax == nullptr || !is_one_of<op::Softmax>(softmax->op)) return false;
      activation = FinalActivation::log_softmax;
      source = softmax->inputs[0];
      nodes = std::move(inner.nodes);
    }
    return activation != FinalActivation::none;
  }
};

int64_t stride_of(const Shape& shape, int64_t axis) {
  return element_count({shape.begin() + axis + 1, shape.end()});
}

// Where those nodes take the last axis of their input. Unset if they cut it up or merge it, or
// change the order of the other axes.
std::optional<int64_t> follow_last_axis(const Graph& graph, Value x, std::span<const Node> nodes) {
  int64_t axis = std::ssize(graph.shape(x)) - 1;
  for (const Node& node : nodes) {
    const Shape& from = graph.shape(node.inputs[0]);
    const Shape& to = graph.shape(node.outputs[0]);
    if (const auto* transpose = std::get_if<op::Transpose>(&node.op)) {
      std::vector<int64_t> others = transpose->order;
      const auto place = std::ranges::find(others, axis);
      axis = place - others.begin();
      others.erase(place);
      if (!std::ranges::is_sorted(others)) return std::nullopt;
    } else if (from != to) {
      int64_t found = std::ssize(to) - 1;
      while (found > 0 &&
             (to[found] != from[axis] || stride_of(to, found) != stride_of(from, axis)))
        --found;
      if (found == 0) return std::nullopt;
      axis = found;
    }
  }
  return axis;
}

// The same, as whether that is axis 1 of three or more. Unset for one in the middle.
std::optional<bool> ends_up_first(const Graph& graph, Value x, std::span<const Node> nodes) {
  const Shape& shape = graph.shape(nodes.empty() ? x : nodes.back().outputs[0]);
  // An axis of size 1 may be reshaped to anywhere, or away.
  if (graph.shape(x).back() == 1) return shape.size() > 2 && shape.back() != 1;
  const std::optional<int64_t> axis = follow_last_axis(graph, x, nodes);
  if (axis == std::ssize(shape) - 1) return false;
  return axis == 1 ? std::optional(true) : std::nullopt;
}

std::vector<int64_t> rotated_axes(size_t rank, size_t becomes_axis_1) {
  std::vector<int64_t> order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::rotate(std::span(order).subspan(1),
                      std::span(order).subspan(becomes_axis_1).begin());
  return order;
}

Value before_resizing(const Graph& graph, Value value) {
  const Node* node = maker_of(graph, value);
  const auto* gather = node != nullptr ? std::get_if<op::Gather>(&node->op) : nullptr;
  return gather != nullptr && gather->axis < std::ssize(graph.shape(value)) - 1
             ? before_resizing(graph, node->inputs[0])
             : value;
}

}  // namespace

std::string_view name_of(FinalActivation activation) {
  constexpr std::array<std::string_view, 4> kNames = {"none", "softmax", "log_softmax", "sigmoid"};
  return kNames[static_cast<size_t>(activation)];
}

const Node* maker_of(const Graph& graph, Value value) {
  for (const Node& node : std::views::reverse(graph.nodes())) {
    if (node.makes(value)) return &node;
  }
  return nullptr;
}

FinalActivation final_activation(const Graph& graph, Value output) {
  return Ending(graph, output).activation;
}

Value add_activation(Graph& graph, const std::string& name, FinalActivation activation, Value x) {
  if (activation == FinalActivation::softmax) return graph.apply(name, op::Softmax{}, {x});
  if (activation == FinalActivation::log_softmax) return add_log_softmax(graph, name, x);
  return activation == FinalActivation::sigmoid ? elementwise(graph, name, "sigmoid", {x}) : x;
}

Value without_final_activation(Graph& graph, Value output) {
  const Ending ending(graph, output);
  if (ending.activation == FinalActivation::none) return output;
  Value x = ending.logits;
  for (const Node& node : ending.after_activation()) x = graph.apply(node.name, node.op, {x});
  return x;
}

const Node* layer_making(const Graph& graph, Value value) {
  const Node* node = maker_of(graph, value);
  if (node == nullptr || node->inputs.size() != 2) return nullptr;
  const Variable* variable = graph.variable(node->inputs[1]);
  const auto reads_it = [&](const Node& each) { return each.reads(node->inputs[1]); };
  return variable != nullptr && variable->kind == Variable::Kind::parameter &&
                 std::ranges::count_if(graph.nodes(), reads_it) == 1
             ? node
             : nullptr;
}

std::optional<LastLayer> find_last_layer(const Model& model) {
  const Graph& graph = model.graph;
  if (graph.outputs().empty() || (graph.outputs().size() > 1 && !model.is_imported))
    return std::nullopt;
  const Ending ending(graph, graph.outputs()[0]);
  if ((!model.is_imported && ending.source != graph.outputs()[0]) ||
      !ends_up_first(graph, ending.source, ending.nodes))
    return std::nullopt;

  LastLayer layer{{}, ending.source};
  const Node* node = layer_making(graph, before_resizing(graph, ending.source));
  if (node != nullptr && computes(node->op, "add") &&
      graph.shape(node->inputs[1]) == Shape{graph.shape(ending.source).back()}) {
    layer.variables.push_back(graph.variable(node->inputs[1])->name);
    node = layer_making(graph, node->inputs[0]);
  }
  if (node == nullptr) return std::nullopt;
  const auto* conv = std::get_if<op::Conv>(&node->op);
  if (!is_one_of<op::Dense>(node->op) && (conv == nullptr || conv->groups != 1))
    return std::nullopt;
  layer.variables.insert(layer.variables.begin(), graph.variable(node->inputs[1])->name);
  return layer;
}

std::optional<bool> has_classes_first(const Model& model) {
  const Graph& graph = model.graph;
  if (graph.shape(graph.outputs().at(0)).size() <= 2) return false;
  const Ending ending(graph, graph.outputs()[0]);
  if (is_over_classes(ending.activation))
    return ends_up_first(graph, ending.logits, ending.after_activation());
  return find_last_layer(model) ? ends_up_first(graph, ending.source, ending.nodes) : std::nullopt;
}

bool has_channels_first(const Model& model) {
  const Ending ending(model.graph, model.graph.outputs().at(0));
  return ends_up_first(model.graph, ending.source, ending.nodes).value_or(false);
}

Value move_classes_last(Graph& graph, const std::string& name, Value x) {
  const size_t rank = graph.shape(x).size();
  if (rank <= 2) return x;
  const Node* node = maker_of(graph, x);
  const auto* transpose = node != nullptr ? std::get_if<op::Transpose>(&node->op) : nullptr;
  if (transpose != nullptr && transpose->order == rotated_axes(rank, rank - 1))
    return node->inputs[0];
  return graph.apply(name, op::Transpose{rotated_axes(rank, 2)}, {x});
}

Value move_classes_first(Graph& graph, const std::string& name, Value x) {
  const size_t rank = graph.shape(x).size();
  return rank <= 2 ? x : graph.apply(name, op::Transpose{rotated_axes(rank, rank - 1)}, {x});
}

Value reshaped(Graph& graph, const std::string& name, Value x, Shape trailing) {
  if (std::ranges::equal(std::span(graph.shape(x)).subspan(1), trailing)) return x;
  return graph.apply(name, op::Reshape{std::move(trailing)}, {x});
}

}  // namespace enginebench
