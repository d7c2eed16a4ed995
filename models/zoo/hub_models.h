#pragma once

#include "models/recipe.h"
#include "models/zoo/networks/transformers.h"

// The networks of timm and transformers, each with a recipe for training it from the start. The
// first arguments are what a config says, and the options override them.
namespace enginebench {

ModelSpec timm_classifier(std::string_view architecture, networks::ImageOptions image,
                          const ZooOptions& options);
ModelSpec vit_classifier(networks::VitConfig config, networks::ImageOptions image,
                         const ZooOptions& options);
ModelSpec bert_model(networks::BertConfig config, const ZooOptions& options);
ModelSpec gpt2_model(networks::Gpt2Config config, const ZooOptions& options);

}  // namespace enginebench
