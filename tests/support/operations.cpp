#include "tests/support/operations.h"

#include "core/graph/layers.h"
#include "core/random.h"

namespace enginebench::test {
namespace {

ModelSpec finish(Model& model, Value x) {
  model.add_output("y", dense(model.graph, "head", x, 3, Activation::none));
  return {model, {.objectives = {{{op::LossKind::squared_error}}}}};
}

Value weights(Graph& graph, const std::string& name, const Shape& shape) {
  return graph.add_variable({name, {shape, DType::f32, Role::weights}});
}

ModelSpec convolutions() {
  Model model{"convolutions"};
  Graph& graph = model.graph;
  Value x = model.add_input("images", {7, 6, 2});
  x = conv2d(graph, "conv", x, 4, {{3, 1, 1, 1}, {2, 1, 0, 2, 2}}, Activation::relu, {}, 2);
  x = batch_norm(graph, "norm", x, {0.8F, 0.01F, true});
  const Value small = graph.apply("max", op::MaxPool{{{3, 2, 1, 0}, {2, 2}}}, {x});
  const Value large = graph.apply("up", op::ConvGradInput{{{3, 2, 1, 0}, {2, 2}}, {1, 7, 6, 2}, 2},
                                  {small, weights(graph, "up.weight", {4, 1, 3, 2})});
  x = graph.apply("join", op::Concat{}, {x, batch_norm(graph, "bare", large, {0.9F, 0.1F, false})});
  x = graph.apply("part", op::Pad{1, 0}, {graph.apply("part", op::Slice{2, 3}, {x})});
  x = graph.apply("mean", op::AveragePool{{{3, 2, 1, 1}, {2, 2}}}, {x});
  x = elementwise(graph, "gate", "multiply", {x, global_mean(graph, "gate", x)});
  x = elementwise(graph, "rows", "add", {x, graph.add_variable({"rows.bias", {{3, 4}}})});
  x = graph.apply("softmax", op::Softmax{}, {drop_path(graph, "path", x, 0.1F)});
  return finish(model, dropout(graph, "dropout", x, 0.25F));
}

ModelSpec gathers() {
  Model model{"gathers"};
  Graph& graph = model.graph;
  model.takes_channels_first = true;
  Value x = model.add_input("images", {3, 4, 2});
  x = graph.apply("blend", op::Gather{1, 2, {0, 1, 2, -1, 2, 0}, {0.5F, 2, 1, 9, -1, 0.25F}}, {x});
  x = graph.apply("repeat", op::Gather{2, 1, {3, 0, 0}}, {x});
  x = graph.apply("margin", op::Gather{1, 1, {-1, 1, 2}}, {x});
  const Value stored = graph.add_variable(
      {.name = "conv.weight", .type = {{2, 2, 1, 3}}, .saved_shape = Shape{2, 2, 3}});
  const Value factors =
      graph.add_variable({.name = "factors", .type = {{3}}, .kind = Variable::Kind::constant});
  const Value kernel = graph.apply("conv", op::Reorder{Role::weights},
                                   {elementwise(graph, "conv", "multiply", {stored, factors})});
  x = graph.apply("conv", op::Conv{{{1}, {3}}}, {x, kernel});
  return finish(model, graph.apply("turn", op::Transpose{{0, 3, 1, 2}}, {x}));
}

ModelSpec tokens() {
  Model model{"tokens"};
  Graph& graph = model.graph;
  const Value ids = model.add_input("input_ids", {3}, DType::i32);
  const Value mask = model.add_input("attention_mask", {3}, DType::i32);
  const Value words = weights(graph, "words.weight", {5, 4});
  const Value floats = graph.apply("next", op::ToFloat{}, {ids});
  const Value next =
      graph.apply("next", op::ToInteger{}, {elementwise(graph, "next", "shift", {floats}, 1.5F)});
  Value x = layer_norm(graph, "norm", graph.apply("words", op::Embedding{}, {next, words}), 0.01F);
  const size_t packed = graph.variables().size();
  x = linear(graph, "packed", x, 12);
  graph.variables()[packed].is_saved_transposed = true;
  x = attention(graph, "causal",
                {.heads = 2, .packed = true, .causal = true, .masked = true, .dropout = {0.1F}},
                {x, mask});
  x = attention(graph, "cross", {.heads = 1},
                {slice_tokens(graph, "queries", x, 1, 2), linear(graph, "keys", x, 4), x});
  x = graph.apply("gram", op::MatMul{.transposes_a = true}, {x, x});
  return finish(model, graph.apply("tied", op::Dense{true}, {x, words}));
}

ModelSpec functions() {
  Model model{"functions"};
  Graph& graph = model.graph;
  const Value x = model.add_input("x", {4});
  const Value wide =
      elementwise(graph, "wide", "multiply", {x, graph.apply("wide", op::Constant{8}, {})});
  const Value positive = elementwise(graph, "positive", "exp", {x});
  const Value some_zeros = elementwise(graph, "zeros", "relu", {wide});
  std::vector<Value> results;
  for (const Function function : Function::all()) {
    const std::string name(function.name());
    const bool needs_positive = name == "sqrt" || name == "log" || name == "power";
    std::vector<Value> operands{needs_positive ? positive : name == "exp" ? x : wide};
    if (function.operand_count() == 2)
      operands.push_back(name == "divide" ? positive : name == "power" ? x : some_zeros);
    results.push_back(elementwise(graph, name, function, operands, 0.3F));
  }
  return finish(model, graph.apply("all", op::Concat{}, results));
}

}  // namespace

std::vector<ModelSpec> models_with_every_operation() {
  return {convolutions(), gathers(), tokens(), functions()};
}

std::vector<float> seeded_weights(const Variable& variable) {
  const double lowest = variable.kind == Variable::Kind::statistic ? 0.5 : -0.5;
  std::vector<float> values(variable.type.elements());
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<float>(lowest + random_unit(derive_key_from_name(0, variable.name), i));
  return values;
}

}  // namespace enginebench::test
