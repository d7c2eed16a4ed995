#include <atomic>

#include "core/error.h"
#include "core/graph/layers.h"
#include "runtime/api/internals.h"

namespace enginebench {
namespace {

using Inputs = std::vector<Value>;

uint64_t next_layer_id() {
  static std::atomic<uint64_t> count = 0;
  return ++count;
}

Shape batch_of_one(Shape shape) {
  shape.insert(shape.begin(), 1);
  return shape;
}

void require_size(const std::string& layer, std::string_view what, int64_t size) {
  if (size < 1 || size > INT32_MAX)
    throw bad_input("{}: {} must be from 1 to {}, not {}", layer, what, INT32_MAX, size);
}

// Names become keys of a JSON header, beside those of the optimizer's state.
void require_name(const std::string& name) {
  const bool is_plain =
      std::ranges::all_of(name, [](char each) { return each > ' ' && each <= '~'; });
  if (name.empty() || name.size() > 256 || !is_plain || name == "optimizer" ||
      name.starts_with("optimizer."))
    throw bad_input(
        "'{}' cannot be a name; use 1 to 256 ASCII characters without spaces, other than "
        "'optimizer'",
        name);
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
    if (const Shape& shape = image_shape(graph, layer, x); padding == Network::Padding::same)
      return {same_axis(shape[1], size, stride), same_axis(shape[2], size, stride)};
    return square_window(size, stride);
  }

  int64_t size;
  int64_t stride;
  Network::Padding padding;
};

template <typename Operation>
Value plain_layer(Graph& graph, const std::string& name, const Inputs& inputs, bool /*training*/) {
  return graph.apply(name, Operation{}, inputs);
}

template <typename Pool>
auto pool_layer(Sliding sliding) {
  return [sliding](Graph& graph, const std::string& name, const Inputs& in, bool /*training*/) {
    return graph.apply(name, Pool{sliding.over(graph, name, in[0])}, in);
  };
}

}  // namespace

size_t Network::Impl::index_of(Value value) const {
  if (value.index_ < layers.size() && layers[value.index_].id == value.layer_) return value.index_;
  throw bad_input("that value is from another network; use one that {} returned", name);
}

Network::Value Network::Impl::add(const std::string& name, const std::vector<Value>& inputs,
                                  Build build) {
  require_name(name);
  if (std::ranges::count(layers, name, &Layer::name) > 0)
    throw bad_input("two layers are called {}; give each its own name", name);
  Layer layer{name, {}, std::move(build), next_layer_id(), {}};
  Graph trial;
  for (const Value input : inputs)
    trial.add_input({batch_of_one(layers[layer.inputs.emplace_back(index_of(input))].shape)});
  layer.shape = trial.shape(layer.build(trial, name, Inputs(trial.inputs()), true));
  layer.shape.erase(layer.shape.begin());
  layers.push_back(std::move(layer));
  return {layers.size() - 1, layers.back().id};
}

Network::Value Network::Impl::add_unnamed(std::string_view kind, const std::vector<Value>& inputs,
                                          Build build) {
  return add(fmt::format("{}#{}", kind, layers.size()), inputs, std::move(build));
}

void Network::Impl::set_output(Value value, op::LossKind loss) {
  const Layer& layer = layers[index_of(value)];
  if (head) throw bad_input("{} has its output already; call classify or regress once", name);
  if (layer.shape.size() != 1)
    throw bad_input("{} has shape {}, and an output is a row of values; end with a dense layer",
                    layer.name, to_string(layer.shape));
  if (loss == op::LossKind::cross_entropy && layer.shape[0] < 2)
    throw bad_input(
        "{} has one unit, and a classifier needs one for each class; give it two or more",
        layer.name);
  head = {layer.name, layer.shape[0], {loss}};
  output = index_of(value);
}

Model Network::Impl::model() const {
  if (!head) throw bad_input("{} has no output; call classify or regress first", name);
  std::vector<bool> is_used(layers.size());
  is_used[output] = true;
  for (size_t i = layers.size(); i-- > 0;) {
    if (!is_used[i])
      throw bad_input("{} does not lead to the output of {}; connect it, or leave it out",
                      layers[i].name, name);
    for (const size_t input : layers[i].inputs) is_used[input] = true;
  }
  Model model;
  model.name = name;
  model.input_shape = layers[0].shape;
  model.heads = {*head};
  model.layers = [layers = layers](Graph& graph, enginebench::Value x, bool training) {
    Inputs values{x};
    for (const Layer& layer : std::span(layers).subspan(1)) {
      Inputs inputs;
      for (const size_t input : layer.inputs) inputs.push_back(values[input]);
      values.push_back(layer.build(graph, layer.name, inputs, training));
    }
    return Inputs{values.back()};
  };
  Graph trial;
  model.layers(trial, trial.add_input({batch_of_one(model.input_shape)}), false);
  if (trial.variables().empty())
    throw bad_input("{} has no weights to train; add a dense or conv2d layer", name);
  return model;
}

Network::Network(const std::string& name, const std::vector<int64_t>& input_shape)
    : impl_(std::make_unique<Impl>()) {
  require_name(name);
  if (input_shape.size() != 1 && input_shape.size() != 3)
    throw bad_input("{}: the input's shape is {}; give {{values}} or {{height, width, channels}}",
                    name, to_string(input_shape));
  for (const int64_t extent : input_shape) require_size(name, "each axis of the input", extent);
  impl_->name = name;
  impl_->layers.push_back({"input", {}, {}, next_layer_id(), input_shape});
}

Network::Network(const Network& other) : impl_(std::make_unique<Impl>(*other.impl_)) {}

Network& Network::operator=(const Network& other) {
  if (this != &other) *impl_ = *other.impl_;
  return *this;
}

Network::~Network() = default;

Network::Value Network::input() const { return {0, impl_->layers[0].id}; }

std::vector<int64_t> Network::shape(Value x) const {
  return impl_->layers[impl_->index_of(x)].shape;
}

Network::Value Network::dense(const std::string& name, Value x, int64_t units) {
  require_size(name, "the number of units", units);
  return impl_->add(name, {x},
                    [units](Graph& graph, const std::string& layer, const Inputs& in, bool) {
                      return enginebench::dense(graph, layer, in[0], units, Activation::none);
                    });
}

Network::Value Network::conv2d(const std::string& name, Value x, int64_t filters, int64_t size,
                               int64_t stride, Padding padding) {
  require_size(name, "the number of filters", filters);
  return impl_->add(name, {x}, [=](Graph& graph, const std::string& layer, const Inputs& in, bool) {
    const Window window = Sliding{size, stride, padding}.over(graph, layer, in[0]);
    return enginebench::conv2d(graph, layer, in[0], filters, window, Activation::none);
  });
}

Network::Value Network::batch_norm(const std::string& name, Value x, float decay, float epsilon) {
  if (!(decay >= 0 && decay <= 1 && epsilon > 0 && epsilon <= 1))
    throw bad_input("{}: the decay is {} and epsilon {}; use numbers such as 0.9 and 1e-5", name,
                    decay, epsilon);
  return impl_->add(
      name, {x}, [=](Graph& graph, const std::string& layer, const Inputs& in, bool training) {
        return enginebench::batch_norm(graph, layer, in[0], {decay, epsilon, true}, training);
      });
}

Network::Value Network::relu(Value x) {
  return impl_->add_unnamed("relu", {x}, plain_layer<op::Relu>);
}

Network::Value Network::tanh(Value x) {
  return impl_->add_unnamed("tanh", {x}, plain_layer<op::Tanh>);
}

Network::Value Network::dropout(Value x, float rate) {
  return impl_->add_unnamed(
      "dropout", {x},
      [rate](Graph& graph, const std::string& layer, const Inputs& in, bool training) {
        return enginebench::dropout(graph, layer, in[0], training ? rate : 0);
      });
}

Network::Value Network::max_pool(Value x, int64_t size, int64_t stride, Padding padding) {
  return impl_->add_unnamed("max_pool", {x}, pool_layer<op::MaxPool>({size, stride, padding}));
}

Network::Value Network::average_pool(Value x, int64_t size, int64_t stride, Padding padding) {
  return impl_->add_unnamed("average_pool", {x},
                            pool_layer<op::AveragePool>({size, stride, padding}));
}

Network::Value Network::global_mean(Value x) {
  return impl_->add_unnamed("global_mean", {x},
                            [](Graph& graph, const std::string& layer, const Inputs& in, bool) {
                              image_shape(graph, layer, in[0]);
                              return enginebench::global_mean(graph, layer, in[0]);
                            });
}

Network::Value Network::add(Value a, Value b) {
  return impl_->add_unnamed("add", {a, b}, plain_layer<op::Add>);
}

Network::Value Network::concat(const std::vector<Value>& parts) {
  return impl_->add_unnamed("concat", parts, plain_layer<op::Concat>);
}

void Network::classify(Value logits) { impl_->set_output(logits, op::LossKind::cross_entropy); }

void Network::regress(Value values) { impl_->set_output(values, op::LossKind::squared_error); }

}  // namespace enginebench
