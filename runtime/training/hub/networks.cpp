// The networks that a config.json describes.
#include <fmt/format.h>

#include "core/names.h"
#include "models/zoo/catalog.h"
#include "models/zoo/hub_models.h"
#include "runtime/data/outline.h"
#include "runtime/training/hub/model_folder.h"

namespace enginebench {
namespace {

constexpr int64_t kMostLayers = 256;
constexpr int64_t kMostWidth = int64_t{1} << 17;
constexpr int64_t kMostChannels = 1024;

// Two sides, or one for both.
ImageSize size_in(const ConfigFile& config, const char* key, ImageSize usual) {
  const std::vector<double> sides =
      config.numbers(key, {static_cast<double>(usual.height), static_cast<double>(usual.width)}, 1,
                     kLargestImageSide);
  return {static_cast<int64_t>(sides[0]), static_cast<int64_t>(sides[1])};
}

ModelSpec timm_network(const ConfigFile& config, const ZooOptions& options) {
  const std::string architecture = config.text("architecture", "");
  const std::vector<std::string_view> known = networks::timm_architectures();
  if (std::ranges::count(known, architecture) == 0) config.refuse("architecture", join(known));
  const bool is_vit = architecture.starts_with("vit") || architecture.starts_with("deit");
  config.require_usual("global_pool", is_vit ? "token" : "avg");

  const ConfigFile arguments = config.section("model_args");
  for (const auto& [key, value] : arguments.json().items()) {
    constexpr std::string_view kRead[] = {"img_size", "in_chans", "num_classes", "drop_rate",
                                          "drop_path_rate"};
    if (std::ranges::count(kRead, key) == 0 && !(key.ends_with("_rate") && value == 0))
      arguments.refuse(key.c_str(), "no such change to an architecture");
  }
  // Older files have no such section.
  const ConfigFile pretrained =
      config.has("pretrained_cfg") ? config.section("pretrained_cfg") : config;
  const std::vector<double> input =
      pretrained.numbers("input_size", {3, 224, 224}, 1, kLargestImageSide);
  // A network without a last layer gets one.
  const int64_t classes = config.count(
      "num_classes", pretrained.count("num_classes", 1000, 0, kMostClasses), 0, kMostClasses);
  ModelSpec spec = timm_classifier(
      architecture,
      {size_in(arguments, "img_size",
               {static_cast<int64_t>(input[1]), static_cast<int64_t>(input[2])}),
       arguments.count("in_chans", static_cast<int64_t>(input[0]), 1, kMostChannels),
       classes == 0 ? 2 : classes, arguments.rate("drop_rate", 0),
       arguments.rate("drop_path_rate", 0)},
      options);
  spec.model.name = "timm/" + architecture;
  return spec;
}

Function activation_in(const ConfigFile& config, const char* key, Function usual) {
  constexpr std::pair<std::string_view, std::string_view> kOurNames[] = {
      {"gelu", "gelu"},           {"gelu_new", "gelu_tanh"},
      {"gelu_fast", "gelu_tanh"}, {"gelu_pytorch_tanh", "gelu_tanh"},
      {"relu", "relu"},           {"silu", "silu"},
      {"swish", "silu"}};
  if (!config.has(key)) return usual;
  for (const auto& [theirs, ours] : kOurNames) {
    if (config.text(key, "") == theirs) return Function(ours);
  }
  config.refuse(key, "gelu, gelu_new, relu and silu");
}

// What a family of transformers calls each of the sizes.
struct SizeKeys {
  const char* layers = "num_hidden_layers";
  const char* width = "hidden_size";
  const char* heads = "num_attention_heads";
  const char* mlp_width = "intermediate_size";
  const char* activation = "hidden_act";
  const char* epsilon = "layer_norm_eps";
  const char* dropout = "hidden_dropout_prob";
  const char* attention_dropout = "attention_probs_dropout_prob";
};

void read_sizes(const ConfigFile& config, const SizeKeys& keys, networks::TransformerSizes& sizes) {
  sizes = {config.count(keys.layers, sizes.layers, 1, kMostLayers),
           config.count(keys.width, sizes.width, 1, kMostWidth),
           config.count(keys.heads, sizes.heads, 1, kMostWidth),
           config.count(keys.mlp_width, sizes.mlp_width, 1, 4 * kMostWidth),
           activation_in(config, keys.activation, sizes.activation),
           static_cast<float>(config.number(keys.epsilon, sizes.epsilon, 1e-30, 1)),
           config.rate(keys.dropout, sizes.dropout),
           config.rate(keys.attention_dropout, sizes.attention_dropout)};
  if (sizes.width % sizes.heads != 0)
    config.refuse(keys.heads, fmt::format("a divisor of {}", keys.width));
}

// The place of the model's class among those that are supported. The first is the default.
size_t class_among(const ConfigFile& config, const std::vector<std::string_view>& supported) {
  const SortedJson& given = config.at("architectures");
  for (size_t i = 0; i < supported.size(); ++i) {
    if (given.empty() || given == SortedJson::array({supported[i]})) return i;
  }
  config.refuse("architectures", join(supported));
}

int64_t classes_in(const ConfigFile& config) {
  const auto named = static_cast<int64_t>(config.section("id2label").json().size());
  const int64_t classes = named > 0 ? named : config.count("num_labels", 2, 1, kMostClasses);
  config.require_usual("problem_type", classes == 1 ? "regression" : "single_label_classification");
  return classes;
}

ModelSpec vit_network(const ConfigFile& config, const ZooOptions& options) {
  class_among(config, {"ViTForImageClassification", "ViTModel"});
  networks::VitConfig vit;
  read_sizes(config, {}, vit.sizes);
  vit.patch = config.count("patch_size", vit.patch, 1, kLargestImageSide);
  vit.qkv_bias = config.flag("qkv_bias", true);
  return vit_classifier(vit,
                        {size_in(config, "image_size", {224, 224}),
                         config.count("num_channels", 3, 1, kMostChannels), classes_in(config)},
                        options);
}

ModelSpec bert_network(const ConfigFile& config, const ZooOptions& options) {
  using enum networks::BertConfig::Head;
  constexpr std::array kHeads = {sequence_classes, sequence_classes, token_classes, masked_tokens,
                                 masked_tokens};
  config.require_usual("position_embedding_type", "absolute");
  config.require_usual("is_decoder", false);
  networks::BertConfig bert;
  read_sizes(config, {}, bert.sizes);
  bert.head = kHeads[class_among(
      config, {"BertForSequenceClassification", "BertModel", "BertForTokenClassification",
               "BertForMaskedLM", "BertForPreTraining"})];
  bert.vocabulary = config.count("vocab_size", bert.vocabulary, 2, kMostClasses);
  bert.positions = config.count("max_position_embeddings", bert.positions, 1, kMostWidth);
  bert.token_types = config.count("type_vocab_size", bert.token_types, 1, kMostWidth);
  bert.padding_id = config.count("pad_token_id", 0, 0, bert.vocabulary - 1);
  if (config.json().contains("pad_token_id") && !config.has("pad_token_id"))
    bert.padding_id.reset();
  bert.classes = classes_in(config);
  if (config.has("classifier_dropout"))
    bert.classifier_dropout = config.rate("classifier_dropout", 0);
  return bert_model(bert, options);
}

ModelSpec gpt2_network(const ConfigFile& config, const ZooOptions& options) {
  class_among(config, {"GPT2LMHeadModel", "GPT2Model"});
  config.require_usual("scale_attn_weights", true);
  config.require_usual("scale_attn_by_inverse_layer_idx", false);
  networks::Gpt2Config gpt2;
  gpt2.sizes.mlp_width = 4 * config.count("n_embd", gpt2.sizes.width, 1, kMostWidth);
  read_sizes(config,
             {"n_layer", "n_embd", "n_head", "n_inner", "activation_function", "layer_norm_epsilon",
              "resid_pdrop", "attn_pdrop"},
             gpt2.sizes);
  gpt2.vocabulary = config.count("vocab_size", gpt2.vocabulary, 2, kMostClasses);
  gpt2.positions = config.count("n_positions", gpt2.positions, 1, kMostWidth);
  gpt2.embedding_dropout = config.rate("embd_pdrop", gpt2.embedding_dropout);
  return gpt2_model(gpt2, options);
}

ModelSpec transformers_network(const ConfigFile& config, const ZooOptions& options) {
  const std::string type = config.text("model_type", "");
  if (type != "vit" && type != "bert" && type != "gpt2")
    config.refuse("model_type", "vit, bert and gpt2");
  for (const char* key : {"auto_map", "quantization_config"}) config.require_usual(key, nullptr);
  config.require_usual("add_cross_attention", false);
  config.require_usual("pruned_heads", SortedJson::object());
  ModelSpec spec = (type == "vit"    ? vit_network
                    : type == "bert" ? bert_network
                                     : gpt2_network)(config, options);
  if (spec.model.labels_tokens() && !spec.model.zoo_options.value().classes)
    config.require_usual("tie_word_embeddings", true);
  spec.model.name = "transformers/" + type;
  return spec;
}

}  // namespace

ModelSpec model_of_config(const ConfigFile& config, const ZooOptions& options) {
  if (!config.has("architecture") && !config.has("model_type"))
    throw bad_input(
        "{} has neither timm's architecture nor transformers' model_type; give the folder of such "
        "a model",
        config.origin());
  ModelSpec spec =
      (config.has("architecture") ? timm_network : transformers_network)(config, options);
  require_options_used(options, spec.model);
  SortedJson kept = config.json();
  for (const char* key : {"id2label", "label2id", "num_labels", "_num_labels", "label_names",
                          "label_descriptions", "_name_or_path"})
    kept.erase(key);
  spec.model.hub_config = kept.dump();
  return spec;
}

bool is_in_optional_head(const std::string& tensor) {
  const std::string dotted = "." + tensor;
  return std::ranges::any_of(
      std::array{".pooler.dense.", ".cls.predictions.", ".cls.seq_relationship.", ".classifier."},
      [&](const char* head) { return dotted.find(head) != std::string::npos; });
}

}  // namespace enginebench
