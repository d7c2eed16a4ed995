#include "core/graph/layers.h"

#include <algorithm>
#include <utility>

#include "core/graph/op_traits.h"

namespace enginebench {
namespace {

Value product_layer(Graph& graph, const std::string& name, Op product, Value x,
                    const Shape& weight_shape, Activation activation,
                    const Parameters& parameters) {
  const int64_t outputs = weight_shape[0];
  const int64_t fan_in = element_count(weight_shape) / outputs;
  const Initializer glorot =
      Initializer::glorot_uniform(fan_in, fan_in / weight_shape[1] * outputs);
  const Value weights = graph.add_variable({name + ".weight",
                                            {weight_shape, DType::f32, Role::weights},
                                            parameters.weights.value_or(glorot)});
  Value y = graph.apply(name, std::move(product), {x, weights});
  if (parameters.bias) {
    const Variable bias{
        .name = name + ".bias", .type = {{outputs}}, .decays = parameters.bias_decays};
    y = elementwise(graph, name, "add", {y, graph.add_variable(bias)});
  }
  return activation == Activation::relu ? elementwise(graph, name, "relu", {y}) : y;
}

Value norm_variable(Graph& graph, const std::string& name, Value x, double initial,
                    Variable::Kind kind = Variable::Kind::parameter) {
  return graph.add_variable({.name = name,
                             .type = {{graph.shape(x).back()}},
                             .initializer = Initializer::constant(initial),
                             .kind = kind,
                             .decays = false});
}

int64_t next_dropout_stream(const Graph& graph) {
  return std::ranges::count_if(graph.nodes(), [](const Node& node) {
    return is_one_of<op::Dropout, op::Attention>(node.op);
  });
}

// Applies an operation on the last axis to each example's tokens, laid end to end.
Value along_tokens(Graph& graph, const std::string& name, Value x, const Op& op) {
  const Shape shape = graph.shape(x);
  const Value y =
      graph.apply(name, op, {graph.apply(name, op::Reshape{{shape.at(1) * shape.at(2)}}, {x})});
  return graph.apply(name, op::Reshape{{graph.shape(y)[1] / shape[2], shape[2]}}, {y});
}

}  // namespace

Value dense(Graph& graph, const std::string& name, Value x, int64_t units, Activation activation,
            const Parameters& parameters) {
  const int64_t features = graph.type(x).elements() / graph.shape(x).at(0);
  return product_layer(graph, name, op::Dense{}, x, {units, features}, activation, parameters);
}

Value linear(Graph& graph, const std::string& name, Value x, int64_t units,
             const Parameters& parameters) {
  return product_layer(graph, name, op::Dense{true}, x, {units, graph.shape(x).back()},
                       Activation::none, parameters);
}

Value conv2d(Graph& graph, const std::string& name, Value x, int64_t filters, const Window& window,
             Activation activation, const Parameters& parameters, int64_t groups) {
  const Shape shape{filters, ceil_div(graph.shape(x).back(), std::max<int64_t>(groups, 1)),
                    window.height.size, window.width.size};
  return product_layer(graph, name, op::Conv{window, groups}, x, shape, activation, parameters);
}

Window square_window(int64_t size, int64_t stride) { return {{size, stride}, {size, stride}}; }

Value batch_norm(Graph& graph, const std::string& name, Value x,
                 const BatchNormSettings& settings) {
  constexpr Variable::Kind kStatistic = Variable::Kind::statistic;
  std::vector<Value> inputs{x, norm_variable(graph, name + ".running_mean", x, 0, kStatistic),
                            norm_variable(graph, name + ".running_var", x, 1, kStatistic),
                            norm_variable(graph, name + ".bias", x, 0)};
  if (settings.gamma) inputs.push_back(norm_variable(graph, name + ".weight", x, 1));
  return graph.apply(name, op::BatchNorm{settings.epsilon, settings.gamma, settings.decay}, inputs);
}

Value batch_norm_in_training(Graph& graph, const std::string& name, const op::BatchNorm& norm,
                             std::vector<Value> inputs) {
  const std::vector<Value> moments = graph.add_node(name, op::Moments{}, {inputs[0]});
  graph.add_node(name, op::TrackMoments{norm.decay, pixel_count(graph.shape(inputs[0]))},
                 {moments[0], moments[1], inputs[1], inputs[2]});
  std::ranges::copy(moments, inputs.begin() + 1);
  return graph.apply(name, norm, std::move(inputs));
}

Value layer_norm(Graph& graph, const std::string& name, Value x, float epsilon) {
  return graph.apply(name, op::LayerNorm{epsilon},
                     {x, norm_variable(graph, name + ".bias", x, 0),
                      norm_variable(graph, name + ".weight", x, 1)});
}

Value attention(Graph& graph, const std::string& name, op::Attention attention,
                std::vector<Value> inputs) {
  const int64_t width = graph.shape(inputs.at(0)).back() / (attention.packed ? 3 : 1);
  attention.scale = std::sqrt(static_cast<float>(attention.heads) / static_cast<float>(width));
  attention.dropout.stream = next_dropout_stream(graph);
  return graph.apply(name, attention, std::move(inputs));
}

Value slice_tokens(Graph& graph, const std::string& name, Value x, int64_t first, int64_t count) {
  const int64_t width = graph.shape(x).back();
  return along_tokens(graph, name, x, op::Slice{first * width, count * width});
}

Value pad_tokens(Graph& graph, const std::string& name, Value x, int64_t before, int64_t after) {
  const int64_t width = graph.shape(x).back();
  return along_tokens(graph, name, x, op::Pad{before * width, after * width});
}

Value elementwise(Graph& graph, const std::string& name, Function function,
                  std::vector<Value> operands, float constant) {
  return graph.apply(name, op::Elementwise{function, constant}, std::move(operands));
}

Value global_mean(Graph& graph, const std::string& name, Value x) {
  return graph.apply(name, op::AveragePool{{{graph.shape(x).at(1)}, {graph.shape(x).at(2)}}}, {x});
}

Value dropout(Graph& graph, const std::string& name, Value x, float rate) {
  return rate == 0 ? x : graph.apply(name, op::Dropout{rate, next_dropout_stream(graph)}, {x});
}

Value drop_path(Graph& graph, const std::string& name, Value x, float rate) {
  return rate == 0 ? x
                   : graph.apply(name, op::Dropout{rate, next_dropout_stream(graph), true}, {x});
}

}  // namespace enginebench
