#include "models/zoo/hub_models.h"

#include <algorithm>

#include "core/error.h"

namespace enginebench {
namespace {

Recipe adamw_recipe(int64_t outputs, int64_t batch, float weight_decay) {
  return {
      .objectives = {{{outputs == 1 ? op::LossKind::squared_error : op::LossKind::cross_entropy}}},
      .batch_size = batch,
      .optimizer = {.kind = OptimizerKind::adamw,
                    .adam_epsilon = 1e-8F,
                    .weight_decay = weight_decay},
      .learning_rate = LearningRate::with_cosine(3e-4),
      .reports_weight_decay = false};
}

// Returns the options that then apply.
ZooOptions override_image(const ZooOptions& options, networks::ImageOptions& image) {
  image = {options.image_size.value_or(image.size), options.channels.value_or(image.channels),
           options.classes.value_or(image.classes), options.dropout.value_or(image.dropout),
           options.drop_path.value_or(image.drop_path)};
  return {.image_size = image.size,
          .dropout = image.dropout,
          .classes = image.classes,
          .channels = image.channels,
          .drop_path = image.drop_path};
}

Recipe image_recipe(const networks::ImageOptions& image, int64_t batch) {
  Recipe recipe = adamw_recipe(image.classes, batch, 0.05F);
  recipe.preprocessing.resizing = {Interpolation::bicubic, 0.875};
  // ImageNet's.
  recipe.preprocessing.channel_scaling = {{0.485, 0.229}, {0.456, 0.224}, {0.406, 0.225}};
  if (image.channels != 3)
    recipe.preprocessing.channel_scaling.assign(image.channels, {0.449, 0.226});
  recipe.augmentations.least_area = 0.35;
  recipe.dataset = "imagenet";
  recipe.dataset_size = 1281167;
  return recipe;
}

// Returns whether the options change the rate.
bool override_dropout(const ZooOptions& options, networks::TransformerSizes& sizes) {
  if (options.dropout.value_or(sizes.dropout) == sizes.dropout) return false;
  sizes.dropout = sizes.attention_dropout = options.dropout.value();
  return true;
}

ModelSpec text_model(Model model, int64_t batch) {
  Recipe recipe = adamw_recipe(model.graph.shape(model.graph.outputs()[0]).back(), batch, 0.01F);
  recipe.learning_rate.initial = 1e-4;
  recipe.dataset = "tokens";
  return {std::move(model), recipe};
}

}  // namespace

ModelSpec timm_classifier(std::string_view architecture, networks::ImageOptions image,
                          const ZooOptions& options) {
  const ZooOptions used = override_image(options, image);
  Model model = networks::timm_model(architecture, image);
  model.zoo_options = used;
  model.hub_config = fmt::format(R"({{"architecture":"{}"}})", model.name);
  const bool has_batch_norm = std::ranges::any_of(model.graph.nodes(), [](const Node& node) {
    return std::holds_alternative<op::BatchNorm>(node.op);
  });
  Recipe recipe = image_recipe(image, model.name.starts_with("mobilenet") ? 32
                                      : has_batch_norm                    ? 16
                                                                          : 8);
  if (has_batch_norm) {
    recipe.optimizer = {
        .kind = OptimizerKind::momentum, .adam_epsilon = 1e-8F, .weight_decay = 1e-4F};
    recipe.learning_rate.initial = 0.01;
  }
  return {std::move(model), recipe};
}

ModelSpec vit_classifier(networks::VitConfig config, networks::ImageOptions image,
                         const ZooOptions& options) {
  const ZooOptions used = override_image(options, image);
  ModelSpec spec{networks::vit(config, image), image_recipe(image, 8)};
  spec.model.zoo_options = used;
  return spec;
}

ModelSpec bert_model(networks::BertConfig config, const ZooOptions& options) {
  using Head = networks::BertConfig::Head;
  if (override_dropout(options, config.sizes)) config.classifier_dropout.reset();
  if (options.classes && config.head == Head::masked_tokens) config.head = Head::sequence_classes;
  if (options.text_head) config.head = static_cast<Head>(*options.text_head);
  config.classes = options.classes.value_or(config.classes);
  const int64_t tokens = options.sequence_length.value_or(std::min<int64_t>(128, config.positions));
  ModelSpec spec = text_model(networks::bert(config, tokens), 8);
  spec.model.zoo_options = {.dropout = config.sizes.dropout,
                            .sequence_length = tokens,
                            .text_head = static_cast<TextHead>(config.head)};
  if (config.head != Head::masked_tokens) spec.model.zoo_options->classes = config.classes;
  spec.model.hub_config = R"({"model_type":"bert"})";
  return spec;
}

ModelSpec gpt2_model(networks::Gpt2Config config, const ZooOptions& options) {
  if (override_dropout(options, config.sizes)) config.embedding_dropout = config.sizes.dropout;
  const int64_t tokens = options.sequence_length.value_or(std::min<int64_t>(256, config.positions));
  ModelSpec spec = text_model(networks::gpt2(config, tokens), 2);
  spec.model.zoo_options = {.dropout = config.sizes.dropout, .sequence_length = tokens};
  spec.model.hub_config = R"({"model_type":"gpt2"})";
  spec.recipe.objectives[0].predicts_next = true;
  return spec;
}

}  // namespace enginebench
