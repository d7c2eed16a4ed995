#include "core/passes/shape_changes.h"

#include <algorithm>

#include "core/graph/op_traits.h"
#include "core/passes/graph_editor.h"
#include "core/passes/schedule.h"

namespace enginebench {
namespace {

op::Reshape reshape_to(const Shape& shape) { return {{shape.begin() + 1, shape.end()}}; }

// Whether the second, which gives `y`, puts back what the first has moved. Reshapes may lie
// between them.
bool undoes(const Shape& x, const op::Transpose& first, const op::Transpose& second,
            const Shape& y) {
  std::vector<int64_t> back(second.order.size());
  for (int64_t axis = 0; axis < std::ssize(back); ++axis) back[second.order[axis]] = axis;
  const Strides a = Strides::of_transposed(x, first.order);
  const Strides b = Strides::of_transposed(y, back);
  return std::ranges::equal(a.extents, b.extents) && std::ranges::equal(a.of_axis, b.of_axis);
}

class Simplifier {
 public:
  explicit Simplifier(Graph& graph) : editor_(graph), graph_(graph) {}

  void simplify(size_t index) {
    Node node = editor_.node(index);
    for (Value& input : node.inputs) {
      const Value source = before_reshapes(input);
      if (is_one_of<op::Reshape>(node.op) || graph_.shape(source) == graph_.shape(input))
        input = source;
    }
    if (is_one_of<op::Transpose>(node.op)) simplify_transpose(node);
    editor_.replace(index, std::move(node));
  }

 private:
  // Null if it reads a variable, which may have changed by the time of a later node.
  template <typename Kind>
  const Node* made_by(Value value) const {
    const Node* node = editor_.producer(value);
    if (node == nullptr || !is_one_of<Kind>(node->op)) return nullptr;
    const Variable* variable = graph_.variable(node->inputs[0]);
    return variable == nullptr || variable->kind == Variable::Kind::constant ? node : nullptr;
  }

  // Earlier reshapes have been merged, so there is one at most.
  Value before_reshapes(Value value) const {
    const Node* reshape = made_by<op::Reshape>(value);
    return reshape != nullptr ? reshape->inputs[0] : value;
  }

  void simplify_transpose(Node& node) const {
    auto& transpose = std::get<op::Transpose>(node.op);
    const Shape& y = graph_.shape(node.outputs[0]);
    const auto become_reshape_of = [&](Value x) {
      node.op = reshape_to(y);
      node.inputs[0] = before_reshapes(x);
    };
    if (Strides::of_transposed(graph_.shape(node.inputs[0]), transpose.order).is_contiguous())
      return become_reshape_of(node.inputs[0]);
    const Node* earlier = made_by<op::Transpose>(before_reshapes(node.inputs[0]));
    if (earlier == nullptr) return;
    const auto& first = std::get<op::Transpose>(earlier->op);
    if (undoes(graph_.shape(earlier->inputs[0]), first, transpose, y))
      return become_reshape_of(earlier->inputs[0]);
    if (!earlier->makes(node.inputs[0])) return;
    for (int64_t& axis : transpose.order) axis = first.order[axis];
    node.inputs = earlier->inputs;
  }

  GraphEditor editor_;
  const Graph& graph_;
};

}  // namespace

void simplify_shape_changes(Graph& graph) {
  Simplifier simplifier(graph);
  for (size_t index = 0; index < graph.nodes().size(); ++index) simplifier.simplify(index);
  remove_unused_nodes(graph);
}

}  // namespace enginebench
