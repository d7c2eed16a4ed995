// Operators that treat each element alone.
#include <cfloat>

#include "runtime/onnx/operators/call.h"

namespace enginebench::onnx::importer {
namespace {

Tensor is_less(const Tensor& a, const Tensor& b) {
  return apply("less", a, b).as(DataType::boolean);
}
Tensor is_equal(const Tensor& a, const Tensor& b) {
  return apply("equal", a, b).as(DataType::boolean);
}
Tensor is_zero(const Tensor& x) { return is_equal(x, scalar(x, 0)); }
Tensor is_at_most(const Tensor& a, const Tensor& b) { return is_less(a, b) + is_equal(a, b); }
Tensor is_nan(const Tensor& x) { return with_origin(is_zero(is_equal(x, x)), {"is_nan", {x}}); }

Tensor is_infinite(const Call& call) {
  const auto beyond = [&](const char* attribute, const Tensor& x) {
    return is_less(scalar(x, FLT_MAX), x) * (call.flag(attribute, true) ? 1 : 0);
  };
  return beyond("detect_positive", call[0]) + beyond("detect_negative", call[0] * -1);
}

Tensor sign_of(const Tensor& x) {
  return (is_less(scalar(x, 0), x) - is_less(x, scalar(x, 0))).as(x.type);
}
Tensor rounded_to_zero(const Tensor& x) { return apply("floor", apply("abs", x)) * sign_of(x); }

Tensor rounded_to_even(const Tensor& x) {
  const Tensor up = apply("floor", x + 0.5);
  return up - (up - apply("floor", up * 0.5) * 2) * is_equal(up - x, scalar(x, 0.5));
}

Tensor quotient(const Tensor& a, const Tensor& b) {
  return is_floating(a.type) ? a / b : rounded_to_zero(a / b);
}

Tensor remainder_of(const Call& call) {
  const Tensor ratio = call[0].as(DataType::f64) / call[1];  // which folding does not round
  return call[0] - (call.flag("fmod") ? rounded_to_zero(ratio) : apply("floor", ratio)) * call[1];
}

Tensor at_least(const Tensor& x, double least) { return apply("maximum", x, scalar(x, least)); }
Tensor at_most(const Tensor& x, double most) { return apply("minimum", x, scalar(x, most)); }

Tensor clip(const Call& call) {
  const Tensor x = call.has(1) ? apply("maximum", call[0], call[1]) : call[0];
  return call.has(2) ? apply("minimum", x, call[2]) : x;
}

Tensor hard_sigmoid(const Call& call) {
  return at_most(at_least(call[0] * call.number("alpha", 0.2) + call.number("beta", 0.5), 0), 1);
}

Tensor gelu(const Call& call) {
  return apply(call.choice("approximate", {"none", "tanh"}) == "none" ? "gelu" : "gelu_tanh",
               call[0]);
}

Tensor prelu(const Call& call) {
  const Tensor positive = apply("relu", call[0]);
  return positive + (call[0] - positive) * call[1];
}

Tensor power(const Call& call) {
  const Tensor y = apply("power", call[0], call[1]);
  return is_floating(y.type) || is_whole(call[1].type) ? y : rounded_to_zero(y);
}

Tensor fold_inputs(const Call& call, Function function) {
  Tensor y = call[0];
  for (size_t input = 1; input < call.inputs.size(); ++input) y = apply(function, y, call[input]);
  return y;
}

Tensor mean_of_inputs(const Call& call) {
  return fold_inputs(call, "add") * (1 / static_cast<double>(call.inputs.size()));
}

// Stochastic depth draws a number for each example, and compares it with its rate. So a draw has no
// values of its own, and its comparison is a dropout of ones.
Tensor kept_at_random(const Call& call, const Shape& shape, double share) {
  const int64_t batch = call.builder.file_batch();
  if (!(share > 0 && share <= 1) || shape.empty() || shape[0] % batch != 0)
    throw bad_input("only stochastic depth can draw at random");
  const Shape own{1, element_count(shape) / batch};
  Layout layout = contiguous(own);
  if (batch > 1) layout[0] = {{batch, Factor::kBatch}};
  const Tensor ones{
      .builder = &call.builder,
      .layout = layout,
      .value = arrange_batched(expand(call.constant({}, {1}, DataType::f32), own), own),
      .is_batched = true};
  return reshape(dropout(ones, 1 - share) * share, shape);
}

Tensor bernoulli(const Call& call) {
  return kept_at_random(call, call[0].shape(), uniform_number(call.known(0)).value_or(0));
}

Tensor uniform_draw(const Call& call) {
  if (call.number("low", 0) != 0 || call.number("high", 1) != 1)
    throw bad_input("only stochastic depth can draw at random");
  // Any other reader than a comparison meets a constant that is no number, and refuses it.
  Tensor draw = expand(call.constant({}, {NAN}, DataType::f32), call[0].shape());
  draw.origin = call.builder.remember({"uniform_draw", {}});
  return draw;
}

Tensor less(const Call& call) {
  return made_by(call[0], "uniform_draw") != nullptr
             ? kept_at_random(call, call[0].shape(), uniform_number(call.known(1)).value_or(0))
             : is_less(call[0], call[1]);
}

}  // namespace

Tensor cast(const Tensor& x, DataType type) {
  if (!is_floating(type) && !is_whole(type))
    throw bad_input("the type {} is not supported", name_of(type));
  if (type == DataType::boolean && x.type != type) return is_zero(is_zero(x));
  if (is_whole(type) && is_floating(x.type)) return rounded_to_zero(x).as(type);
  // A constant is rounded to its type by any arithmetic.
  return x.is_constant() && type == DataType::f32 && x.type != type ? x.as(type) * 1 : x.as(type);
}

Operators math_operators() {
  using C = const Call&;
  const auto unary = [](Function function) { return [=](C c) { return apply(function, c[0]); }; };
  const auto folding = [](Function function) {
    return [=](C c) { return fold_inputs(c, function); };
  };
  // clang-format off
  return {
      {"Abs", unary("abs")},
      {"Add", folding("add")},
      {"And", folding("multiply")},
      {"Bernoulli", bernoulli},
      {"Cast", [](C c) { return cast(c[0], static_cast<DataType>(c.need<int64_t>("to") % 256)); }},
      {"CastLike", [](C c) { return cast(c[0], c[1].type); }},
      {"Ceil", [](C c) { return 0 - apply("floor", 0 - c[0]); }},
      {"Celu", [](C c) { return apply("elu", c[0] * (1 / c.number("alpha", 1)), 1) *
                                c.number("alpha", 1); }},
      {"Clip", clip},
      {"Cos", unary("cos")},
      {"Div", [](C c) { return quotient(c[0], c[1]); }},
      {"Elu", [](C c) { return apply("elu", c[0], c.number("alpha", 1)); }},
      {"Equal", [](C c) { return is_equal(c[0], c[1]); }},
      {"Erf", unary("erf")},
      {"Erfc", [](C c) { return 1 - apply("erf", c[0]); }},  // not ONNX's, but tf2onnx writes it
      {"Exp", unary("exp")},
      {"Floor", unary("floor")},
      {"Gelu", gelu},
      {"Greater", [](C c) { return is_less(c[1], c[0]); }},
      {"GreaterOrEqual", [](C c) { return is_at_most(c[1], c[0]); }},
      {"HardSigmoid", hard_sigmoid},
      {"HardSwish", unary("hard_swish")},
      {"IsInf", is_infinite},
      {"IsNaN", [](C c) { return is_nan(c[0]); }},
      {"LeakyRelu", [](C c) { return apply("leaky_relu", c[0], c.number("alpha", 0.01)); }},
      {"Less", less},
      {"LessOrEqual", [](C c) { return is_at_most(c[0], c[1]); }},
      {"Log", unary("log")},
      {"Max", folding("maximum")},
      {"Mean", mean_of_inputs},
      {"Min", folding("minimum")},
      {"Mish", [](C c) { return c[0] * apply("tanh", apply("softplus", c[0])); }},
      {"Mod", remainder_of},
      {"Mul", folding("multiply")},
      {"Neg", [](C c) { return c[0] * -1; }},
      {"Not", [](C c) { return is_zero(c[0]); }},
      {"Or", folding("maximum")},
      {"PRelu", prelu},
      {"Pow", power},
      {"RandomUniformLike", uniform_draw},
      {"Reciprocal", [](C c) { return 1 / c[0]; }},
      {"Relu", unary("relu")},
      {"Round", [](C c) { return rounded_to_even(c[0]); }},
      {"Selu", [](C c) { return apply("elu", c[0], c.number("alpha", 1.6732632423543772)) *
                                c.number("gamma", 1.0507009873554805); }},
      {"Sigmoid", unary("sigmoid")},
      {"Sign", [](C c) { return sign_of(c[0]); }},
      {"Sin", unary("sin")},
      {"Softplus", unary("softplus")},
      {"Softsign", [](C c) { return c[0] / (apply("abs", c[0]) + 1); }},
      {"Sqrt", unary("sqrt")},
      {"Sub", [](C c) { return c[0] - c[1]; }},
      {"Sum", folding("add")},
      {"Swish", [](C c) { return c[0] * apply("sigmoid", c[0] * c.number("alpha", 1)); }},
      {"Tan", [](C c) { return apply("sin", c[0]) / apply("cos", c[0]); }},
      {"Tanh", unary("tanh")},
      {"ThresholdedRelu", [](C c) { return apply("keep_where", c[0],
                                        is_less(scalar(c[0], c.number("alpha", 1)), c[0])); }},
      {"Where", [](C c) { return where(c[0], c[1], c[2]).as(c[1].type); }},
      {"Xor", [](C c) { return is_zero(is_equal(c[0], c[1])); }},
  };
  // clang-format on
}

}  // namespace enginebench::onnx::importer
