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
    y = graph.apply(name, op::BiasAdd{}, {y, graph.add_variable({name + ".bias", {{outputs}}})});
  }
  return activation == Activation::relu ? graph.apply(name, op::Relu{}, {y}) : y;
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

Value batch_norm(Graph& graph, const std::string& name, Value x, const BatchNormSettings& settings,
                 bool training) {
  const auto variable = [&](const char* suffix, double initial, Variable::Kind kind) {
    return graph.add_variable({.name = name + suffix,
                               .type = {{graph.shape(x).back()}},
                               .initializer = Initializer::constant(initial),
                               .kind = kind,
                               .decays = false});
  };
  std::vector<Value> moments{variable(".running_mean", 0, Variable::Kind::statistic),
                             variable(".running_var", 1, Variable::Kind::statistic)};
  if (training) {
    const std::vector<Value> running =
        std::exchange(moments, graph.add_node(name, op::Moments{}, {x}));
    graph.add_node(name, op::TrackMoments{settings.decay, pixel_count(graph.shape(x))},
                   {moments[0], moments[1], running[0], running[1]});
  }
  std::vector<Value> inputs{x, moments[0], moments[1],
                            variable(".bias", 0, Variable::Kind::parameter)};
  if (settings.gamma) inputs.push_back(variable(".weight", 1, Variable::Kind::parameter));
  return graph.apply(name, op::BatchNorm{settings.epsilon, settings.gamma}, inputs);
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
