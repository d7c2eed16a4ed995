#include <algorithm>
#include <numbers>

#include "runtime/onnx/export/operations.h"

namespace enginebench::onnx::exporting {
namespace {

// The operands and the constant of one function.
struct Call {
  std::string node(const char* op_type, std::vector<std::string> inputs) const {
    return out.node(op_type, std::move(inputs));
  }
  std::string with(const char* op_type, const std::string& x, float value) const {
    return node(op_type, {x, out.scalar(value)});
  }

  GraphWriter& out;
  std::string a;
  std::string b;
  float c;
};

// Both forms of GELU are in the pieces that PyTorch writes, which runtimes know how to fuse.
std::string gelu(const Call& f) {
  const std::string erf = f.node("Erf", {f.with("Div", f.a, std::numbers::sqrt2_v<float>)});
  return f.with("Mul", f.node("Mul", {f.a, f.with("Add", erf, 1)}), 0.5F);
}

std::string gelu_tanh(const Call& f) {
  const std::string cubic = f.node("Add", {f.a, f.with("Mul", f.with("Pow", f.a, 3), 0.044715F)});
  const std::string tanh = f.node("Tanh", {f.with("Mul", cubic, 0.7978845608F)});
  return f.node("Mul", {f.with("Mul", f.a, 0.5F), f.with("Add", tanh, 1)});
}

std::string write_function(std::string_view name, const Call& call) {
  static const std::map<std::string_view, const char*> twins = {
      {"abs", "Abs"},           {"add", "Add"},
      {"cos", "Cos"},           {"divide", "Div"},
      {"erf", "Erf"},           {"exp", "Exp"},
      {"floor", "Floor"},       {"hard_swish", "HardSwish"},
      {"log", "Log"},           {"maximum", "Max"},
      {"minimum", "Min"},       {"multiply", "Mul"},
      {"power", "Pow"},         {"relu", "Relu"},
      {"sigmoid", "Sigmoid"},   {"sin", "Sin"},
      {"softplus", "Softplus"}, {"sqrt", "Sqrt"},
      {"subtract", "Sub"},      {"tanh", "Tanh"}};
  using F = const Call&;
  // clang-format off
  static const std::map<std::string_view, std::string (*)(F)> others = {
      {"elu",          [](F f) { return f.out.node("Elu", {f.a}, {{"alpha", f.c}}); }},
      {"equal",        [](F f) { return f.out.cast(f.node("Equal", {f.a, f.b}), DataType::f32); }},
      {"gelu",         gelu},
      {"gelu_tanh",    gelu_tanh},
      {"hard_sigmoid", [](F f) { return f.out.node("HardSigmoid", {f.a}, {{"alpha", 1 / 6.0F}}); }},
      {"keep_unless",  [](F f) { return f.node("Where", {f.with("Equal", f.b, 0), f.a,
                                                         f.out.scalar(0)}); }},
      {"keep_where",   [](F f) { return f.node("Where", {f.with("Equal", f.b, 0), f.out.scalar(0),
                                                         f.a}); }},
      {"leaky_relu",   [](F f) { return f.out.node("LeakyRelu", {f.a}, {{"alpha", f.c}}); }},
      {"less",         [](F f) { return f.out.cast(f.node("Less", {f.a, f.b}), DataType::f32); }},
      {"relu6",        [](F f) { return f.node("Clip", {f.a, f.out.scalar(0), f.out.scalar(6)}); }},
      {"scale",        [](F f) { return f.with("Mul", f.a, f.c); }},
      {"shift",        [](F f) { return f.with("Add", f.a, f.c); }},
      {"silu",         [](F f) { return f.node("Mul", {f.a, f.node("Sigmoid", {f.a})}); }}};
  // clang-format on
  if (const auto twin = twins.find(name); twin != twins.end()) {
    return call.b.empty() ? call.node(twin->second, {call.a})
                          : call.node(twin->second, {call.a, call.b});
  }
  if (const auto other = others.find(name); other != others.end()) return other->second(call);
  throw std::logic_error("the function " + std::string(name) + " has no ONNX form");
}

// That of an operand with the result's axes. Channels first wins, so that a shortcut stays so.
Order order_for(const GraphWriter& out, const Node& node) {
  const size_t rank = out.graph().shape(node.outputs[0]).size();
  std::optional<Order> chosen;
  for (const Value input : node.inputs) {
    Order order = out.form_of(input).order;
    if (order == channels_first(rank)) return order;
    if (!chosen && order.size() == rank && out.graph().variable(input) == nullptr) chosen = order;
  }
  return chosen.value_or(same_order(rank));
}

// So that it broadcasts against a tensor in that order.
std::string operand(GraphWriter& out, Value value, const Order& order) {
  const size_t rank = out.graph().shape(value).size();
  if (rank == order.size()) return out.as(value, order);
  if (rank == 0 || std::ranges::is_sorted(order)) return out.plain(value);
  const auto missing = static_cast<int64_t>(order.size() - rank);
  Order own;
  Integers new_axes;
  for (const int64_t axis : order) {
    if (axis >= missing) {
      own.push_back(axis - missing);
    } else if (!own.empty()) {  // broadcasting adds those in front
      new_axes.push_back(std::ssize(own) + std::ssize(new_axes));
    }
  }
  const std::string name = out.as(value, own);
  return new_axes.empty() ? name : out.node("Unsqueeze", {name, out.integers(new_axes)});
}

void write_cast(GraphWriter& out, const Node& node, DataType type) {
  const Form x = out.form_of(node.inputs[0]);
  out.define(node.outputs[0], {out.cast(x.name, type), x.order});
}

}  // namespace

void write(GraphWriter& out, const Node& node, const op::Constant& op) {
  out.define(node.outputs[0], {out.scalar(op.value), {}});
}

void write(GraphWriter& out, const Node& node, const op::Elementwise& op) {
  const Order order = order_for(out, node);
  const Call call{out, operand(out, node.inputs[0], order),
                  node.inputs.size() > 1 ? operand(out, node.inputs[1], order) : "", op.constant};
  out.define(node.outputs[0], {write_function(op.function.name(), call), order});
}

void write(GraphWriter& out, const Node& node, const op::ToFloat& /*op*/) {
  write_cast(out, node, DataType::f32);
}

void write(GraphWriter& out, const Node& node, const op::ToInteger& /*op*/) {
  write_cast(out, node, DataType::i64);
}

}  // namespace enginebench::onnx::exporting
