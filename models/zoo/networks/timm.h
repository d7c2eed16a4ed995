#pragma once

#include <string_view>
#include <vector>

#include "models/model.h"

// Image classifiers as timm defines them, with its names for their weights. Each takes "images" and
// gives "logits".
namespace enginebench::networks {

struct ImageOptions {
  ImageSize size = {224, 224};
  int64_t channels = 3;
  int64_t classes = 1000;
  float dropout = 0;    // before the last layer
  float drop_path = 0;  // of the last block; it rises to that from 0
};

// Such as resnet18, mobilenetv3_large_100 and vit_small_patch16_224.
std::vector<std::string_view> timm_architectures();

// Throws if the architecture is unknown, or the image too small for it.
Model timm_model(std::string_view architecture, const ImageOptions& options);

}  // namespace enginebench::networks
