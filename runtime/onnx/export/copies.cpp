#include <algorithm>

#include "runtime/onnx/export/operations.h"

namespace enginebench::onnx::exporting {
namespace {

int64_t last_axis(const Form& x) { return std::ssize(x.order) - 1; }

// These take the engine's axis.
Form sliced(GraphWriter& out, const Form& x, int64_t axis, int64_t first, int64_t count) {
  return {out.node("Slice", {x.name, out.integers({first}), out.integers({first + count}),
                             out.integers({place_of(axis, x.order)})}),
          x.order};
}

Form padded(GraphWriter& out, const Form& x, int64_t axis, int64_t before, int64_t after) {
  if (before == 0 && after == 0) return x;
  Integers pads(2 * x.order.size());
  pads[place_of(axis, x.order)] = before;
  pads[place_of(axis, x.order) + x.order.size()] = after;
  return {out.node("Pad", {x.name, out.integers(pads)}), x.order};
}

// Unset unless it copies neighbours in their order, with at most zeros around them.
std::optional<Form> as_slice(GraphWriter& out, Form x, const op::Gather& op, int64_t extent) {
  const auto is_read = [](int32_t index) { return index >= 0; };
  const auto first = std::ranges::find_if(op.indices, is_read);
  const auto end = std::find_if(op.indices.rbegin(), op.indices.rend(), is_read).base();
  const auto skips = [](int32_t index, int32_t next) { return next != index + 1; };
  if (op.taps > 1 || !op.weights.empty() || first >= end ||
      std::adjacent_find(first, end, skips) != end) {
    return std::nullopt;
  }
  if (end - first < extent) x = sliced(out, x, op.axis, *first, end - first);
  return padded(out, x, op.axis, first - op.indices.begin(), op.indices.end() - end);
}

Form gathered(GraphWriter& out, Form x, const op::Gather& op, const Shape& shape) {
  const int64_t axis = place_of(op.axis, x.order);
  Integers indices(op.indices.begin(), op.indices.end());
  if (std::ranges::count(indices, -1) > 0) {
    x = padded(out, x, op.axis, 0, 1);
    std::ranges::replace(indices, -1, shape[op.axis]);
  }
  x.name = out.node("Gather", {x.name, out.integers(indices)}, {{"axis", axis}});
  if (!op.weights.empty()) {
    Shape along_axis(shape.size() - axis, 1);
    along_axis[0] = std::ssize(indices);
    x.name =
        out.node("Mul", {x.name, out.constant(TensorProto::of_floats("", along_axis, op.weights))});
  }
  if (op.taps == 1) return x;
  Shape by_taps = in_order(shape, x.order);
  by_taps[place_of(0, x.order)] = -1;
  by_taps[axis] = std::ssize(indices) / op.taps;
  by_taps.insert(by_taps.begin() + axis + 1, op.taps);
  x.name = out.node("ReduceSum", {out.reshape(x.name, by_taps), out.integers({axis + 1})},
                    {{"keepdims", int64_t{0}}});
  return x;
}

}  // namespace

void write(GraphWriter& out, const Node& node, const op::Concat& /*op*/) {
  const Form first = out.form_of(node.inputs[0]);
  std::vector<std::string> parts;
  parts.reserve(node.inputs.size());
  for (const Value input : node.inputs) parts.push_back(out.as(input, first.order));
  out.define(node.outputs[0],
             {out.node("Concat", parts, {{"axis", place_of(last_axis(first), first.order)}}),
              first.order});
}

void write(GraphWriter& out, const Node& node, const op::Slice& op) {
  const Form x = out.form_of(node.inputs[0]);
  out.define(node.outputs[0], sliced(out, x, last_axis(x), op.first, op.count));
}

void write(GraphWriter& out, const Node& node, const op::Pad& op) {
  const Form x = out.form_of(node.inputs[0]);
  out.define(node.outputs[0], padded(out, x, last_axis(x), op.before, op.after));
}

void write(GraphWriter& out, const Node& node, const op::Gather& op) {
  const Form x = out.form_of(node.inputs[0]);
  const Shape& shape = out.graph().shape(node.inputs[0]);
  const std::optional<Form> slice = as_slice(out, x, op, shape[op.axis]);
  out.define(node.outputs[0], slice ? *slice : gathered(out, x, op, shape));
}

void write(GraphWriter& out, const Node& node, const op::Reorder& /*op*/) {
  out.define(node.outputs[0], out.form_of(node.inputs[0]));
}

void write(GraphWriter& out, const Node& node, const op::Reshape& op) {
  Shape shape = op.trailing;
  shape.insert(shape.begin(), -1);
  out.define(node.outputs[0],
             {out.reshape(out.in_sequence(node.inputs[0]), shape), same_order(shape.size())});
}

// The same tensor holds the result, in another order.
void write(GraphWriter& out, const Node& node, const op::Transpose& op) {
  Form form = out.form_of(node.inputs[0]);
  for (int64_t& axis : form.order) axis = place_of(axis, op.order);
  out.define(node.outputs[0], std::move(form));
}

}  // namespace enginebench::onnx::exporting
