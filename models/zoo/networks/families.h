#pragma once

#include <array>

#include "models/zoo/networks/timm.h"

// timm's families, each in the source file of its name. timm.cpp lists their members.
namespace enginebench::networks {

struct ResNet {
  std::array<int, 4> depths;
  bool bottleneck = false;
  int64_t groups = 1;
  int64_t group_width = 64;  // in the first stage
  bool is_d = false;         // three convolutions in the stem, and pooling in the shortcuts
};

struct EfficientNet {
  double width;
  double depth;
};

struct MobileNetV3 {
  bool is_large;
  double width;
};

struct ConvNeXt {
  std::array<int, 4> depths;
  int64_t width;          // of the first stage; each later one doubles it
  bool conv_mlp = false;  // the small sizes save their dense layers as 1x1 convolutions
};

struct Vit {
  int64_t patch;
  int64_t width;
  int64_t layers;
  int64_t heads;
};

Model build(const ResNet& family, const ImageOptions& options);
Model build(const EfficientNet& family, const ImageOptions& options);
Model build(const MobileNetV3& family, const ImageOptions& options);  // in efficientnet.cpp
Model build(const ConvNeXt& family, const ImageOptions& options);
Model build(const Vit& family, const ImageOptions& options);

}  // namespace enginebench::networks
