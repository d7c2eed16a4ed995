#include <atomic>
#include <cmath>
#include <set>

#include "core/error.h"
#include "core/graph/layers.h"
#include "models/fine_tuning.h"
#include "runtime/api/internals.h"
#include "runtime/files/escaping.h"
#include "runtime/training/imported/opening.h"
#include "runtime/training/imported/task.h"

namespace enginebench {
namespace {

using Inputs = std::vector<Value>;

uint64_t next_layer_id() {
  static std::atomic<uint64_t> count = 0;
  return ++count;
}

const Shape& image_shape(const Graph& graph, const std::string& layer, Value x) {
  if (graph.shape(x).size() == 4) return graph.shape(x);
  throw bad_input("{}: its input is {} values; it takes images of height, width and channels",
                  layer, graph.type(x).elements());
}

struct Sliding {
  Window over(const Graph& graph, const std::string& layer, Value x) const {
    require_size(layer, "the size", size);
    require_size(layer, "the stride", stride);
    require_size(layer, "the dilation", dilation);
    const Shape& shape = image_shape(graph, layer, x);
    const auto along = [&](int64_t extent) {
      WindowAxis axis = padding == Network::Padding::same
                            ? same_axis(extent, (size - 1) * dilation + 1, stride)
                            : WindowAxis{size, stride};
      axis.size = size;
      axis.dilation = dilation;
      return axis;
    };
    return {along(shape[1]), along(shape[2])};
  }

  int64_t size;
  int64_t stride;
  Network::Padding padding;
  int64_t dilation = 1;
};

template <typename Pool>
auto pool_layer(Sliding sliding) {
  return [sliding](Graph& graph, const std::string& name, const Inputs& in) {
    return graph.apply(name, Pool{sliding.over(graph, name, in[0])}, in);
  };
}

void require_finite(const std::string& layer, float value) {
  if (!std::isfinite(value)) throw bad_input("{}: {} is no finite number", layer, value);
}

}  // namespace

void require_size(const std::string& layer, std::string_view what, int64_t size) {
  if (size < 1 || size > INT32_MAX)
    throw bad_input("{}: {} must be from 1 to {}, not {}", layer, what, INT32_MAX, size);
}

const Network::Impl::Layer& Network::Impl::layer_of(Value value) const {
  if (value.index_ < layers.size() && layers[value.index_].id == value.layer_)
    return layers[value.index_];
  throw bad_input("that value is from another network; use one that {} returned", spec.model.name);
}

std::string Network::Impl::name_for(std::string_view kind) const {
  return fmt::format("{}#{}", kind, layers.size());
}

Network::Value Network::Impl::add(const std::string& name, const std::vector<Value>& inputs,
                                  const Build& build, bool is_elementwise) {
  Graph& graph = spec.model.graph;
  require_name(name);
  if (std::ranges::count(layers, name, &Layer::name) > 0)
    throw bad_input("two layers are called {}; give each its own name", name);
  Layer layer{name, {}, 0, next_layer_id(), false};
  Inputs values;
  for (const Value input : inputs) {
    const Layer& source = layer_of(input);
    if (!source.has_batch && !is_elementwise)
      throw bad_input(
          "{}: {} is the same for every example; add it to, or multiply it by, a value that is not",
          name, source.name);
    layer.has_batch |= source.has_batch;
    layer.inputs.push_back(input.index_);
    values.push_back(source.value);
  }
  const size_t nodes = graph.nodes().size();
  const size_t variables = graph.variables().size();
  try {
    layer.value = build(graph, name, values);
    if (std::max(graph.nodes().size(), graph.variables().size()) > Model::kMostNodes)
      throw bad_input("{}: a network has up to {} operations; use fewer layers", name,
                      Model::kMostNodes);
  } catch (const std::exception&) {
    graph.nodes().resize(nodes);
    graph.variables().resize(variables);
    throw;
  }
  layers.push_back(std::move(layer));
  return {layers.size() - 1, layers.back().id};
}

Network::Value Network::Impl::apply(Function function, const std::vector<Value>& inputs,
                                    float constant) {
  const std::string name = name_for(function.name());
  require_finite(name, constant);
  if (inputs.size() != function.operand_count())
    throw bad_input("{} takes two values; call Network::{}", name, function.name());
  // The batch is an axis too, and must meet no other.
  const auto axes = [&](const Layer& layer) {
    return spec.model.graph.shape(layer.value).size() - (layer.has_batch ? 1 : 0);
  };
  const Layer& a = layer_of(inputs.front());
  const Layer& b = layer_of(inputs.back());
  if ((a.has_batch && axes(a) < axes(b)) || (b.has_batch && axes(b) < axes(a)))
    throw bad_input(
        "{}: {} has {} axes and {} has {}; give both the same number, such as 1x1xC beside HxWxC, "
        "which a conv2d of size 1 gives where dense would flatten",
        name, a.name, axes(a), b.name, axes(b));
  return add(
      name, inputs,
      [&](Graph& graph, const std::string& layer, const Inputs& in) {
        return elementwise(graph, layer, function, in, constant);
      },
      true);
}

void Network::Impl::set_output(Value value, op::LossKind loss,
                               const std::vector<std::string>& class_names) {
  const Layer& layer = layer_of(value);
  Shape shape = spec.model.graph.shape(layer.value);
  if (layer.has_batch) shape.erase(shape.begin());
  if (!spec.recipe.objectives.empty())
    throw bad_input("{} has its output already; call classify or regress once", spec.model.name);
  const bool classifies = loss == op::LossKind::cross_entropy;
  if (classifies && spec.model.takes_tokens() && shape.size() == 2 &&
      shape[0] == spec.model.input_shape()[0])
    shape = {shape[1]};
  if (shape.size() != 1 || !layer.has_batch)
    throw bad_input("{} has shape {}, and an output is a row of values; end with a dense layer",
                    layer.name, to_string(shape));
  if (classifies && shape[0] < 2)
    throw bad_input(
        "{} has one unit, and a classifier needs one for each class; give it two or more",
        layer.name);
  name_classes(layer.name, shape[0], class_names);
  spec.model.add_output(layer.name, layer.value);
  spec.recipe.objectives = {{{loss}}};
  output = value.index_;
}

void Network::Impl::name_classes(const std::string& layer, int64_t units,
                                 const std::vector<std::string>& names) {
  if (!names.empty() &&
      (std::ssize(names) != units || std::set(names.begin(), names.end()).size() < names.size()))
    throw bad_input(
        "{} has {} units, and there are {} class names; give a different name for each unit", layer,
        units, names.size());
  spec.recipe.classes = {};
  for (const std::string& each : names) spec.recipe.classes.names.push_back(escaped(each));
}

const ModelSpec& Network::Impl::finished() const {
  const std::string& name = spec.model.name;
  if (spec.recipe.objectives.empty())
    throw bad_input("{} has no output; call classify or regress first", name);
  std::vector<bool> is_used(layers.size());
  is_used[output] = true;
  for (size_t i = layers.size(); i-- > 0;) {
    if (!is_used[i])
      throw bad_input("{} does not lead to the output of {}; connect it, or leave it out",
                      layers[i].name, name);
    for (const size_t input : layers[i].inputs) is_used[input] = true;
  }
  if (spec.model.graph.variables().empty() && !spec.model.is_imported)
    throw bad_input("{} has no weights to train; add a dense or conv2d layer", name);
  return spec;
}

Network::Network(const std::string& name, const std::vector<int64_t>& input_shape)
    : impl_(std::make_unique<Impl>()) {
  require_name(name);
  if (input_shape.size() != 1 && input_shape.size() != 3)
    throw bad_input("{}: the input's shape is {}; give {{values}} or {{height, width, channels}}",
                    name, to_string(input_shape));
  for (const int64_t extent : input_shape) require_size(name, "each axis of the input", extent);
  impl_->spec.model.name = name;
  impl_->layers.push_back(
      {"input", {}, impl_->spec.model.add_input("input", input_shape), next_layer_id()});
}

Network Network::of_tokens(const std::string& name, int64_t tokens) {
  Network network(name, {tokens});
  network.impl_->spec.model.graph.set_dtype(network.impl_->layers[0].value, DType::i32);
  network.impl_->spec.model.input_names[0] = "input_ids";
  return network;
}

Network Network::load(const std::filesystem::path& checkpoint) {
  if (has_onnx_name(checkpoint) && !is_model_folder(checkpoint)) return from_onnx(checkpoint);
  const std::optional<ModelSpec> spec =
      is_model_folder(checkpoint) ? read_model_folder(checkpoint) : Checkpoint(checkpoint).spec();
  if (!spec)
    throw bad_input("{} holds only weights; build their network, and call load_weights",
                    checkpoint.string());
  // How it is trained is for a Trainer's options to say.
  const auto& [model, recipe] = *spec;
  Network network(model.name, {1});
  network.impl_->spec = {model, {recipe.objectives, recipe.preprocessing, recipe.classes}};
  return network;
}

Network::Network(const Network& other) : impl_(std::make_unique<Impl>(*other.impl_)) {}

Network& Network::operator=(const Network& other) {
  if (this != &other) *impl_ = *other.impl_;
  return *this;
}

Network::~Network() = default;

Network::Value Network::input() const { return {0, impl_->layers[0].id}; }

std::vector<int64_t> Network::shape(Value x) const {
  const Impl::Layer& layer = impl_->layer_of(x);
  const Shape& shape = impl_->spec.model.graph.shape(layer.value);
  return {shape.begin() + (layer.has_batch ? 1 : 0), shape.end()};
}

Network::Value Network::dense(const std::string& name, Value x, int64_t units) {
  require_size(name, "the number of units", units);
  return impl_->add(name, {x}, [&](Graph& graph, const std::string& layer, const Inputs& in) {
    return enginebench::dense(graph, layer, in[0], units, Activation::none);
  });
}

Network::Value Network::conv2d(const std::string& name, Value x, int64_t filters, int64_t size,
                               int64_t stride, Padding padding) {
  return conv2d(name, x, filters, Convolution{size, stride, padding});
}

Network::Value Network::conv2d(const std::string& name, Value x, int64_t filters,
                               const Convolution& settings) {
  require_size(name, "the number of filters", filters);
  require_size(name, "the number of groups", settings.groups);
  return impl_->add(name, {x}, [&](Graph& graph, const std::string& layer, const Inputs& in) {
    const Window window =
        Sliding{settings.size, settings.stride, settings.padding, settings.dilation}.over(
            graph, layer, in[0]);
    return enginebench::conv2d(graph, layer, in[0], filters, window, Activation::none,
                               {settings.bias}, settings.groups);
  });
}

Network::Value Network::batch_norm(const std::string& name, Value x, float decay, float epsilon) {
  if (!(decay >= 0 && decay <= 1 && epsilon > 0 && epsilon <= 1))
    throw bad_input("{}: the decay is {} and epsilon {}; use numbers such as 0.9 and 1e-5", name,
                    decay, epsilon);
  return impl_->add(name, {x}, [&](Graph& graph, const std::string& layer, const Inputs& in) {
    return enginebench::batch_norm(graph, layer, in[0], {decay, epsilon, true});
  });
}

Network::Value Network::relu(Value x) { return apply("relu", x); }

Network::Value Network::tanh(Value x) { return apply("tanh", x); }

Network::Value Network::apply(const std::string& function, Value x, std::optional<float> constant) {
  const Function chosen{std::string_view(function)};
  return impl_->apply(chosen, {x},
                      constant.value_or(chosen.name() == "leaky_relu"                        ? 0.01F
                                        : chosen.name() == "scale" || chosen.name() == "elu" ? 1
                                                                                             : 0));
}

Network::Value Network::dropout(Value x, float rate) {
  return impl_->add(impl_->name_for("dropout"), {x},
                    [&](Graph& graph, const std::string& layer, const Inputs& in) {
                      return enginebench::dropout(graph, layer, in[0], rate);
                    });
}

Network::Value Network::max_pool(Value x, int64_t size, int64_t stride, Padding padding) {
  return impl_->add(impl_->name_for("max_pool"), {x},
                    pool_layer<op::MaxPool>({size, stride, padding}));
}

Network::Value Network::average_pool(Value x, int64_t size, int64_t stride, Padding padding) {
  return impl_->add(impl_->name_for("average_pool"), {x},
                    pool_layer<op::AveragePool>({size, stride, padding}));
}

Network::Value Network::global_mean(Value x) {
  return impl_->add(impl_->name_for("global_mean"), {x},
                    [](Graph& graph, const std::string& layer, const Inputs& in) {
                      image_shape(graph, layer, in[0]);
                      return enginebench::global_mean(graph, layer, in[0]);
                    });
}

Network::Value Network::add(Value a, Value b) { return impl_->apply("add", {a, b}); }

Network::Value Network::subtract(Value a, Value b) { return impl_->apply("subtract", {a, b}); }

Network::Value Network::multiply(Value a, Value b) { return impl_->apply("multiply", {a, b}); }

Network::Value Network::divide(Value a, Value b) { return impl_->apply("divide", {a, b}); }

Network::Value Network::constant(float value) {
  return impl_->add(impl_->name_for("constant"), {},
                    [&](Graph& graph, const std::string& layer, const Inputs& /*none*/) {
                      require_finite(layer, value);
                      return graph.apply(layer, op::Constant{value}, {});
                    });
}

Network::Value Network::parameter(const std::string& name, const std::vector<int64_t>& shape,
                                  float initial) {
  require_finite(name, initial);
  if (shape.size() > 3)
    throw bad_input("{}: its shape is {}; give up to three axes", name, to_string(shape));
  for (const int64_t extent : shape) require_size(name, "each axis", extent);
  return impl_->add(name, {}, [&](Graph& graph, const std::string& layer, const Inputs& /*none*/) {
    return graph.add_variable({layer, {shape}, Initializer::constant(initial)});
  });
}

Network::Value Network::concat(const std::vector<Value>& parts) {
  return impl_->add(impl_->name_for("concat"), parts,
                    [](Graph& graph, const std::string& layer, const Inputs& in) {
                      return graph.apply(layer, op::Concat{}, in);
                    });
}

void Network::freeze(const std::string& layer) {
  impl_->spec.model.freeze(layer);
  impl_->spec.model.zoo_options.reset();  // the zoo would no longer build the same
}

void Network::share_weights(const std::string& layer, const std::string& owner) {
  const Graph& graph = impl_->spec.model.graph;
  for (const Impl::Layer& each : impl_->layers) {
    const Variable* parameter = graph.variable(each.value);
    if (parameter != nullptr && belongs_to(*parameter, layer))
      throw bad_input("{} is a parameter; to share one, use its value twice", parameter->name);
  }
  impl_->spec.model.share_variables(layer, owner);
  impl_->spec.model.zoo_options.reset();
}

void Network::classify(Value logits) { impl_->set_output(logits, op::LossKind::cross_entropy); }

void Network::classify(Value logits, const std::vector<std::string>& class_names) {
  impl_->set_output(logits, op::LossKind::cross_entropy, class_names);
}

void Network::regress(Value values) { impl_->set_output(values, op::LossKind::squared_error); }

void Network::replace_classes(const std::vector<std::string>& class_names) {
  Impl changed = *impl_;
  ModelSpec& spec = changed.spec;
  const int64_t count = std::ssize(class_names);
  if (!(impl_->finished().recipe.classifies() || spec.model.is_imported) || count < 2)
    throw bad_input("{} must be a classifier, and get two classes or more", spec.model.name);
  if (spec.model.is_imported) {
    take_up(task_with_classes(spec, count, op::LossKind::cross_entropy), spec);
  } else {
    resize_last_layer(spec.model, count);
  }
  changed.name_classes(spec.model.name, count, class_names);
  if (auto& options = spec.model.zoo_options) options->classes = count;
  changed.has_new_last_layer = true;
  *impl_ = std::move(changed);
}

std::vector<std::string> Network::class_names() const {
  const ClassNames& classes = impl_->spec.recipe.classes;
  std::vector<std::string> names(
      classes.names.empty() ? 0 : DataSpec::of(impl_->spec).heads[0].classes());
  if (!names.empty()) std::ranges::copy(classes.names, names.begin() + classes.first);
  return names;
}

}  // namespace enginebench
