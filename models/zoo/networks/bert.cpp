#include "models/zoo/networks/torch_layers.h"
#include "models/zoo/networks/transformers.h"

namespace enginebench::networks {
namespace {

Value bert_layer(TorchLayers& net, const std::string& name, Value x, Value mask,
                 const TransformerSizes& sizes) {
  const auto add_to_tokens = [&](const std::string& output, Value y) {
    y = net.dropout(net.linear(path(output, "dense"), y, sizes.width), sizes.dropout);
    x = net.layer_norm(path(output, "LayerNorm"), net.add_shortcut(y, x), sizes.epsilon);
  };
  const std::string self = path(name, "attention.self");
  const auto project = [&](const char* part) {
    return net.linear(path(self, part), x, sizes.width);
  };
  add_to_tokens(
      path(name, "attention.output"),
      attention(net.graph(), self,
                {.heads = sizes.heads, .masked = true, .dropout = {sizes.attention_dropout}},
                {project("query"), project("key"), project("value"), mask}));
  const Value inner = net.linear(path(name, "intermediate.dense"), x, sizes.mlp_width);
  add_to_tokens(path(name, "output"), net.function(sizes.activation, {inner}));
  return x;
}

Value bert_head(TorchLayers& net, const BertConfig& config, Value x, Value words) {
  const TransformerSizes& sizes = config.sizes;
  const float rate = config.classifier_dropout.value_or(sizes.dropout);
  if (config.head == BertConfig::Head::token_classes)
    return net.linear("classifier", net.dropout(x, rate), config.classes);
  if (config.head == BertConfig::Head::sequence_classes) {
    x = net.linear("bert.pooler.dense", slice_tokens(net.graph(), "bert.pooler", x, 0, 1),
                   sizes.width);
    return net.classifier("classifier", net.function("tanh", {x}), config.classes, rate);
  }
  x = net.function(sizes.activation,
                   {net.linear("cls.predictions.transform.dense", x, sizes.width)});
  x = net.layer_norm("cls.predictions.transform.LayerNorm", x, sizes.epsilon);
  x = net.graph().apply("cls.predictions", op::Dense{true}, {x, words});
  return net.function("add", {x, net.parameter("cls.predictions.bias", {config.vocabulary}, {})});
}

}  // namespace

Model bert(const BertConfig& config, int64_t tokens) {
  const TransformerSizes& sizes = config.sizes;
  TorchLayers net(0.02);
  const Value ids = net.ids("input_ids", tokens);
  const Value mask = net.ids("attention_mask", tokens);
  const Value type_ids = net.ids("token_type_ids", tokens);

  const std::string name = "bert.embeddings";
  const Value words = net.table(path(name, "word_embeddings"), config.vocabulary, sizes.width);
  const Value types =
      net.table(path(name, "token_type_embeddings"), config.token_types, sizes.width);
  const Value positions =
      net.positions(path(name, "position_embeddings"), config.positions, sizes.width, tokens);
  Value x = net.graph().apply(name, op::Embedding{config.padding_id}, {ids, words});
  x = net.function("add", {x, net.apply(op::Embedding{}, {type_ids, types})});
  x = net.layer_norm(path(name, "LayerNorm"), net.function("add", {x, positions}), sizes.epsilon);
  x = net.dropout(x, sizes.dropout);

  for (int64_t i = 0; i < sizes.layers; ++i)
    x = bert_layer(net, path("bert.encoder.layer", i), x, mask, sizes);
  x = bert_head(net, config, x, words);
  return std::move(net).finish("bert", x);
}

}  // namespace enginebench::networks
