#pragma once

#include "models/zoo/networks/timm.h"

// Networks as transformers defines them, with its names for their inputs and weights. Each gives
// "logits". The defaults are those of vit-base, bert-base and gpt2.
namespace enginebench::networks {

struct TransformerSizes {
  int64_t layers = 12;
  int64_t width = 768;
  int64_t heads = 12;
  int64_t mlp_width = 3072;
  Function activation = "gelu";
  float epsilon = 1e-12F;
  float dropout = 0;  // of what a layer adds to the tokens
  float attention_dropout = 0;
};

struct VitConfig {
  TransformerSizes sizes = {};
  int64_t patch = 16;
  bool qkv_bias = true;
};

// ViTForImageClassification
Model vit(const VitConfig& config, const ImageOptions& options);

struct BertConfig {
  enum class Head { sequence_classes, token_classes, masked_tokens };

  TransformerSizes sizes = {.dropout = 0.1F, .attention_dropout = 0.1F};
  int64_t vocabulary = 30522;
  int64_t positions = 512;
  int64_t token_types = 2;
  std::optional<int64_t> padding_id = 0;
  Head head = Head::sequence_classes;
  int64_t classes = 2;
  std::optional<float> classifier_dropout = {};  // by default that of the layers
};

// BertForSequenceClassification, BertForTokenClassification or BertForMaskedLM. It takes input_ids,
// attention_mask and token_type_ids.
Model bert(const BertConfig& config, int64_t tokens);

struct Gpt2Config {
  TransformerSizes sizes = {
      .activation = "gelu_tanh", .epsilon = 1e-5F, .dropout = 0.1F, .attention_dropout = 0.1F};
  int64_t vocabulary = 50257;
  int64_t positions = 1024;
  float embedding_dropout = 0.1F;
};

// GPT2LMHeadModel. It takes input_ids and attention_mask, and each token's logits are for the next.
Model gpt2(const Gpt2Config& config, int64_t tokens);

}  // namespace enginebench::networks
