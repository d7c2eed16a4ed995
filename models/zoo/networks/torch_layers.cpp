#include "models/zoo/networks/torch_layers.h"

#include <cmath>

#include "core/error.h"

namespace enginebench::networks {
namespace {

// With that standard deviation after the cut.
Initializer normal_weights(double sigma) {
  return Initializer::truncated_normal(sigma / 0.87962566);
}

}  // namespace

Value TorchLayers::images(const ImageOptions& options) {
  return model_.add_input("images", {options.size.height, options.size.width, options.channels});
}

Value TorchLayers::ids(const std::string& name, int64_t tokens) {
  return model_.add_input(name, {tokens}, DType::i32);
}

Model TorchLayers::finish(const std::string& name, Value logits) && {
  model_.name = name;
  model_.add_output("logits", logits);
  return std::move(model_);
}

Value TorchLayers::conv(const std::string& name, Value x, int64_t filters,
                        const ConvSettings& settings) {
  const int64_t padding = settings.is_padded ? settings.side / 2 : 0;
  const WindowAxis axis{settings.side, settings.stride, padding, padding};
  const int64_t fan_out = settings.side * settings.side * filters / settings.groups;
  const double sigma = sigma_.value_or(std::sqrt(2 / static_cast<double>(fan_out)));
  return conv2d(graph(), name, x, filters, {axis, axis}, Activation::none,
                {settings.bias, normal_weights(sigma), false}, settings.groups);
}

Value TorchLayers::linear(const std::string& name, Value x, int64_t units, bool bias) {
  return enginebench::linear(graph(), name, x, units,
                             {bias, normal_weights(sigma_.value()), false});
}

Value TorchLayers::batch_norm(const std::string& name, Value x) {
  return enginebench::batch_norm(graph(), name, x, {0.9F, 1e-5F, true});
}

Value TorchLayers::layer_norm(const std::string& name, Value x, float epsilon) {
  return enginebench::layer_norm(graph(), name, x, epsilon);
}

Value TorchLayers::classifier(const std::string& name, Value x, int64_t classes,
                              float dropout_rate) {
  const double sigma = sigma_.value_or(1 / std::sqrt(3 * static_cast<double>(channels(x))));
  return dense(graph(), name, dropout(x, dropout_rate), classes, Activation::none,
               {true, normal_weights(sigma), false});
}

Value TorchLayers::table(const std::string& name, int64_t rows, int64_t width) {
  return graph().add_variable({name + ".weight",
                               {{rows, width}, DType::f32, Role::weights},
                               normal_weights(sigma_.value())});
}

Value TorchLayers::positions(const std::string& name, int64_t rows, int64_t width, int64_t tokens) {
  if (tokens > rows)
    throw bad_input("the model has {0} positions, too few for {1} tokens; use up to {0}", rows,
                    tokens);
  const Value all =
      graph().add_variable({name + ".weight", {{rows, width}}, normal_weights(sigma_.value())});
  return slice_tokens(graph(), name, graph().apply(name, op::Reshape{{rows, width}}, {all}), 0,
                      tokens);
}

Value TorchLayers::parameter(const std::string& name, const Shape& shape,
                             const Initializer& initializer) {
  return graph().add_variable(
      {.name = name, .type = {shape}, .initializer = initializer, .decays = false});
}

std::string TorchLayers::last_name() const { return model_.graph.nodes().back().name; }

Value TorchLayers::apply(Op op, std::vector<Value> inputs) {
  return graph().apply(last_name(), std::move(op), std::move(inputs));
}

Value TorchLayers::function(Function function, std::vector<Value> operands) {
  return apply(op::Elementwise{function}, std::move(operands));
}

Value TorchLayers::dropout(Value x, float rate) {
  return enginebench::dropout(graph(), last_name(), x, rate);
}

Value TorchLayers::mean(Value x) { return global_mean(graph(), last_name(), x); }

Value TorchLayers::add_shortcut(Value y, Value shortcut, float drop_path_rate) {
  return function("add", {drop_path(graph(), last_name(), y, drop_path_rate), shortcut});
}

}  // namespace enginebench::networks
