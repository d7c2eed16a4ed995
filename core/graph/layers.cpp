#include "core/graph/layers.h"

#include <algorithm>
#include <utility>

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
    y = elementwise(graph, name, "add", {y, graph.add_variable({name + ".bias", {{outputs}}})});
  }
  return activation == Activation::relu ? elementwise(graph, name, "relu", {y}) : y;
}

}  // namespace

Value dense(Graph& graph, const std::string& name, Value x, int64_t units, Activation activation,
            const Parameters& parameters) {
  const int64_t features = graph.type(x).elements() / graph.shape(x).at(0);
  return product_layer(graph, name, op::Dense{}, x, {units, features}, activation, parameters);
}

Value conv2d(Graph& graph, const std::string& name, Value x, int64_t filters, const Window& window,
             Activation activation, const Parameters& parameters) {
  const Shape shape{filters, graph.shape(x).back(), window.height.size, window.width.size};
  return product_layer(graph, name, op::Conv{window}, x, shape, activation, parameters);
}

Window square_window(int64_t size, int64_t stride) { return {{size, stride}, {size, stride}}; }

Value batch_norm(Graph& graph, const std::string& name, Value x,
                 const BatchNormSettings& settings) {
  const auto variable = [&](const char* suffix, double initial, Variable::Kind kind) {
    return graph.add_variable({.name = name + suffix,
                               .type = {{graph.shape(x).back()}},
                               .initializer = Initializer::constant(initial),
                               .kind = kind,
                               .decays = false});
  };
  std::vector<Value> inputs{x, variable(".running_mean", 0, Variable::Kind::statistic),
                            variable(".running_var", 1, Variable::Kind::statistic),
                            variable(".bias", 0, Variable::Kind::parameter)};
  if (settings.gamma) inputs.push_back(variable(".weight", 1, Variable::Kind::parameter));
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

Value elementwise(Graph& graph, const std::string& name, Function function,
                  std::vector<Value> operands, float constant) {
  return graph.apply(name, op::Elementwise{function, constant}, std::move(operands));
}

Value global_mean(Graph& graph, const std::string& name, Value x) {
  return graph.apply(name, op::AveragePool{{{graph.shape(x).at(1)}, {graph.shape(x).at(2)}}}, {x});
}

Value dropout(Graph& graph, const std::string& name, Value x, float rate) {
  if (rate == 0) return x;
  const int64_t stream = std::ranges::count_if(
      graph.nodes(), [](const Node& node) { return std::holds_alternative<op::Dropout>(node.op); });
  return graph.apply(name, op::Dropout{rate, stream}, {x});
}

}  // namespace enginebench
