#include "core/layers.h"

#include <algorithm>

namespace enginebench {
namespace {

Value product_layer(Graph& graph, const std::string& name, Op product, Value x,
                    const Shape& weight_shape, Activation activation) {
  const int64_t outputs = weight_shape[0];
  const int64_t taps = element_count({weight_shape.begin() + 2, weight_shape.end()});
  const Value weights =
      graph.add_variable({name + ".weight",
                          {weight_shape, DType::f32, Role::weights},
                          Initializer::glorot_uniform(weight_shape[1] * taps, outputs * taps)});
  const Value bias = graph.add_variable({name + ".bias", {{outputs}}});
  Value y = graph.apply(name, std::move(product), {x, weights});
  y = graph.apply(name, op::BiasAdd{}, {y, bias});
  return activation == Activation::relu ? graph.apply(name, op::Relu{}, {y}) : y;
}

}  // namespace

Value dense(Graph& graph, const std::string& name, Value x, int64_t units, Activation activation) {
  const int64_t features = graph.type(x).elements() / graph.shape(x).at(0);
  return product_layer(graph, name, op::Dense{}, x, {units, features}, activation);
}

Value conv2d(Graph& graph, const std::string& name, Value x, int64_t filters, const Window& window,
             Activation activation) {
  const Shape shape{filters, graph.shape(x).back(), window.height.size, window.width.size};
  return product_layer(graph, name, op::Conv{window}, x, shape, activation);
}

Window square_window(int64_t size, int64_t stride) { return {{size, stride}, {size, stride}}; }

Value dropout(Graph& graph, const std::string& name, Value x, float rate) {
  if (rate == 0) return x;
  const int64_t stream = std::ranges::count_if(
      graph.nodes(), [](const Node& node) { return std::holds_alternative<op::Dropout>(node.op); });
  return graph.apply(name, op::Dropout{rate, stream}, {x});
}

}  // namespace enginebench
