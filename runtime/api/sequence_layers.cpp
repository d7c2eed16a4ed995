// The layers of transformers, and those that rearrange a value.
#include "core/error.h"
#include "core/graph/layers.h"
#include "runtime/api/internals.h"

namespace enginebench {
namespace {

using LayerInputs = std::vector<Value>;

auto plain_layer(Op op) {
  return [op = std::move(op)](Graph& graph, const std::string& name, const LayerInputs& in) {
    return graph.apply(name, op, in);
  };
}

}  // namespace

Network::Value Network::linear(const std::string& name, Value x, int64_t units) {
  require_size(name, "the number of units", units);
  return impl_->add(name, {x}, [&](Graph& graph, const std::string& layer, const LayerInputs& in) {
    return enginebench::linear(graph, layer, in[0], units);
  });
}

Network::Value Network::embedding(const std::string& name, Value ids, int64_t vocabulary,
                                  int64_t width) {
  require_size(name, "the vocabulary", vocabulary);
  require_size(name, "the width", width);
  return impl_->add(name, {ids},
                    [&](Graph& graph, const std::string& layer, const LayerInputs& in) {
                      const enginebench::Value table =
                          graph.add_variable({layer + ".weight",
                                              {{vocabulary, width}, DType::f32, Role::weights},
                                              Initializer::truncated_normal(0.02)});
                      return graph.apply(layer, op::Embedding{}, {in[0], table});
                    });
}

Network::Value Network::layer_norm(const std::string& name, Value x, float epsilon) {
  if (!(epsilon > 0 && epsilon <= 1))
    throw bad_input("{}: epsilon is {}; use a number such as 1e-5", name, epsilon);
  return impl_->add(name, {x}, [&](Graph& graph, const std::string& layer, const LayerInputs& in) {
    return enginebench::layer_norm(graph, layer, in[0], epsilon);
  });
}

Network::Value Network::attention(Value queries, Value keys, Value values,
                                  const Attention& settings) {
  const std::string name = impl_->name_for("attention");
  require_size(name, "the number of heads", settings.heads);
  return impl_->add(
      name, {queries, keys, values},
      [&](Graph& graph, const std::string& layer, const LayerInputs& in) {
        return enginebench::attention(
            graph, layer,
            {.heads = settings.heads, .causal = settings.causal, .dropout = {settings.dropout}},
            in);
      });
}

Network::Value Network::matmul(Value a, Value b) {
  const std::string name = impl_->name_for("matmul");
  if (shape(a).size() < 2 || shape(b).size() < 2)
    throw bad_input("{}: both values need two axes or more; reshape them", name);
  return impl_->add(name, {a, b}, plain_layer(op::MatMul{}));
}

Network::Value Network::reshape(Value x, const std::vector<int64_t>& shape) {
  const std::string name = impl_->name_for("reshape");
  for (const int64_t extent : shape) require_size(name, "each axis", extent);
  if (shape.empty() || shape.size() > 4 || element_count(shape) != element_count(this->shape(x)))
    throw bad_input("{}: {} cannot become {}; give one to four axes with as many values", name,
                    to_string(this->shape(x)), to_string(shape));
  return impl_->add(name, {x}, plain_layer(op::Reshape{shape}));
}

Network::Value Network::transpose(Value x, const std::vector<int64_t>& order) {
  const std::string name = impl_->name_for("transpose");
  std::vector<int64_t> with_batch{0};
  for (const int64_t axis : order) {
    if (axis < 0 || axis >= std::ssize(order))
      throw bad_input("{}: name each axis once, from 0", name);
    with_batch.push_back(axis + 1);
  }
  return impl_->add(name, {x}, plain_layer(op::Transpose{with_batch}));
}

Network::Value Network::drop_path(Value x, float rate) {
  return impl_->add(impl_->name_for("drop_path"), {x},
                    [&](Graph& graph, const std::string& layer, const LayerInputs& in) {
                      return enginebench::drop_path(graph, layer, in[0], rate);
                    });
}

}  // namespace enginebench
