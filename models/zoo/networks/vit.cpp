// The vision transformer, which timm and transformers give different names and the same layers.

#include "models/zoo/networks/families.h"
#include "models/zoo/networks/torch_layers.h"
#include "models/zoo/networks/transformers.h"

namespace enginebench::networks {
namespace {

struct VitNames {
  const char* patches;
  const char* class_token;
  const char* positions;
  const char* layers;
  const char* first_norm;
  const char* attention;
  std::vector<const char*> projections;  // one for queries, keys and values together, or three
  const char* attention_output;
  const char* second_norm;
  const char* mlp_input;
  const char* mlp_output;
  const char* last_norm;
  const char* classifier;
};

// The class token, then the patches.
Value vit_tokens(TorchLayers& net, const VitNames& names, const VitConfig& config, Value images) {
  const int64_t width = config.sizes.width;
  Value x = net.conv(names.patches, images, width, {config.patch, config.patch, 1, true, false});
  const int64_t patches = pixel_count(net.graph().shape(x));
  x = pad_tokens(net.graph(), names.patches, net.apply(op::Reshape{{patches, width}}, {x}), 1, 0);

  const Initializer small = Initializer::truncated_normal(0.02);
  const Value token =
      pad_tokens(net.graph(), names.class_token,
                 net.parameter(names.class_token, {1, 1, width}, small), 0, patches);
  const Value positions = net.parameter(names.positions, {1, patches + 1, width}, small);
  return net.dropout(net.function("add", {x, net.function("add", {token, positions})}),
                     config.sizes.dropout);
}

Model vision_transformer(const VitNames& names, const VitConfig& config,
                         const ImageOptions& options) {
  const TransformerSizes& sizes = config.sizes;
  const bool packed = names.projections.size() == 1;
  TorchLayers net(0.02);
  Value x = vit_tokens(net, names, config, net.images(options));
  for (int64_t i = 0; i < sizes.layers; ++i) {
    const std::string layer = path(names.layers, i);
    const auto add_to_tokens = [&](const char* name, Value y) {
      y = net.dropout(net.linear(path(layer, name), y, sizes.width), sizes.dropout);
      x = net.add_shortcut(y, x, rising_rate(options.drop_path, i, sizes.layers - 1));
    };
    Value y = net.layer_norm(path(layer, names.first_norm), x, sizes.epsilon);
    std::vector<Value> operands;
    operands.reserve(names.projections.size());
    for (const char* name : names.projections)
      operands.push_back(net.linear(path(layer, names.attention, name), y,
                                    (packed ? 3 : 1) * sizes.width, config.qkv_bias));
    add_to_tokens(
        names.attention_output,
        attention(net.graph(), path(layer, names.attention),
                  {.heads = sizes.heads, .packed = packed, .dropout = {sizes.attention_dropout}},
                  operands));
    y = net.layer_norm(path(layer, names.second_norm), x, sizes.epsilon);
    y = net.linear(path(layer, names.mlp_input), y, sizes.mlp_width);
    add_to_tokens(names.mlp_output, net.function(sizes.activation, {y}));
  }
  x = net.layer_norm(names.last_norm, slice_tokens(net.graph(), names.last_norm, x, 0, 1),
                     sizes.epsilon);
  x = net.classifier(names.classifier, x, options.classes, options.dropout);
  return std::move(net).finish("vit", x);
}

}  // namespace

Model build(const Vit& family, const ImageOptions& options) {
  return vision_transformer(
      {"patch_embed.proj",
       "cls_token",
       "pos_embed",
       "blocks",
       "norm1",
       "attn",
       {"qkv"},
       "attn.proj",
       "norm2",
       "mlp.fc1",
       "mlp.fc2",
       "norm",
       "head"},
      {{family.layers, family.width, family.heads, 4 * family.width, "gelu", 1e-6F}, family.patch},
      options);
}

Model vit(const VitConfig& config, const ImageOptions& options) {
  return vision_transformer({"vit.embeddings.patch_embeddings.projection",
                             "vit.embeddings.cls_token",
                             "vit.embeddings.position_embeddings",
                             "vit.encoder.layer",
                             "layernorm_before",
                             "attention.attention",
                             {"query", "key", "value"},
                             "attention.output.dense",
                             "layernorm_after",
                             "intermediate.dense",
                             "output.dense",
                             "vit.layernorm",
                             "classifier"},
                            config, options);
}

}  // namespace enginebench::networks
