#include "models/zoo/networks/torch_layers.h"
#include "models/zoo/networks/transformers.h"

namespace enginebench::networks {
namespace {

Value gpt2_layer(TorchLayers& net, const std::string& name, Value x, Value mask,
                 const TransformerSizes& sizes) {
  const auto project = [&](const char* layer, Value from, int64_t units) {
    const size_t weights = net.graph().variables().size();
    const Value y = net.linear(path(name, layer), from, units);
    net.graph().variables()[weights].is_saved_transposed = true;
    return y;
  };
  const auto add_to_tokens = [&](const char* layer, Value y) {
    x = net.add_shortcut(net.dropout(project(layer, y, sizes.width), sizes.dropout), x);
  };
  Value y =
      project("attn.c_attn", net.layer_norm(path(name, "ln_1"), x, sizes.epsilon), 3 * sizes.width);
  add_to_tokens("attn.c_proj", attention(net.graph(), path(name, "attn"),
                                         {.heads = sizes.heads,
                                          .packed = true,
                                          .causal = true,
                                          .masked = true,
                                          .dropout = {sizes.attention_dropout}},
                                         {y, mask}));
  y = project("mlp.c_fc", net.layer_norm(path(name, "ln_2"), x, sizes.epsilon), sizes.mlp_width);
  add_to_tokens("mlp.c_proj", net.function(sizes.activation, {y}));
  return x;
}

}  // namespace

Model gpt2(const Gpt2Config& config, int64_t tokens) {
  const TransformerSizes& sizes = config.sizes;
  TorchLayers net(0.02);
  const Value ids = net.ids("input_ids", tokens);
  const Value mask = net.ids("attention_mask", tokens);

  const Value words = net.table("transformer.wte", config.vocabulary, sizes.width);
  const Value positions = net.positions("transformer.wpe", config.positions, sizes.width, tokens);
  Value x = net.graph().apply("transformer.wte", op::Embedding{}, {ids, words});
  x = net.dropout(net.function("add", {x, positions}), config.embedding_dropout);

  for (int64_t i = 0; i < sizes.layers; ++i)
    x = gpt2_layer(net, path("transformer.h", i), x, mask, sizes);
  x = net.layer_norm("transformer.ln_f", x, sizes.epsilon);
  x = net.graph().apply("lm_head", op::Dense{true}, {x, words});
  return std::move(net).finish("gpt2", x);
}

}  // namespace enginebench::networks
