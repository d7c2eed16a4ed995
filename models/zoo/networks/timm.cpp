#include "models/zoo/networks/timm.h"

#include <variant>

#include "core/names.h"
#include "models/zoo/networks/families.h"

namespace enginebench::networks {
namespace {

struct Architecture {
  std::string_view name;
  std::variant<ResNet, EfficientNet, MobileNetV3, ConvNeXt, Vit> family;
};

constexpr Architecture kArchitectures[] = {
    {"resnet18", ResNet{{2, 2, 2, 2}}},
    {"resnet26", ResNet{{2, 2, 2, 2}, true}},
    {"resnet34", ResNet{{3, 4, 6, 3}}},
    {"resnet50", ResNet{{3, 4, 6, 3}, true}},
    {"resnet101", ResNet{{3, 4, 23, 3}, true}},
    {"resnet152", ResNet{{3, 8, 36, 3}, true}},
    {"resnet18d", ResNet{{2, 2, 2, 2}, false, 1, 64, true}},
    {"resnet26d", ResNet{{2, 2, 2, 2}, true, 1, 64, true}},
    {"resnet34d", ResNet{{3, 4, 6, 3}, false, 1, 64, true}},
    {"resnet50d", ResNet{{3, 4, 6, 3}, true, 1, 64, true}},
    {"resnet101d", ResNet{{3, 4, 23, 3}, true, 1, 64, true}},
    {"resnet152d", ResNet{{3, 8, 36, 3}, true, 1, 64, true}},
    {"wide_resnet50_2", ResNet{{3, 4, 6, 3}, true, 1, 128}},
    {"wide_resnet101_2", ResNet{{3, 4, 23, 3}, true, 1, 128}},
    {"resnext50_32x4d", ResNet{{3, 4, 6, 3}, true, 32, 4}},
    {"resnext101_32x4d", ResNet{{3, 4, 23, 3}, true, 32, 4}},
    {"resnext101_32x8d", ResNet{{3, 4, 23, 3}, true, 32, 8}},
    {"resnext101_64x4d", ResNet{{3, 4, 23, 3}, true, 64, 4}},
    {"mobilenetv3_large_075", MobileNetV3{true, 0.75}},
    {"mobilenetv3_large_100", MobileNetV3{true, 1}},
    {"mobilenetv3_small_050", MobileNetV3{false, 0.5}},
    {"mobilenetv3_small_075", MobileNetV3{false, 0.75}},
    {"mobilenetv3_small_100", MobileNetV3{false, 1}},
    {"efficientnet_b0", EfficientNet{1, 1}},
    {"efficientnet_b1", EfficientNet{1, 1.1}},
    {"efficientnet_b2", EfficientNet{1.1, 1.2}},
    {"efficientnet_b3", EfficientNet{1.2, 1.4}},
    {"efficientnet_b4", EfficientNet{1.4, 1.8}},
    {"efficientnet_b5", EfficientNet{1.6, 2.2}},
    {"convnext_atto", ConvNeXt{{2, 2, 6, 2}, 40, true}},
    {"convnext_femto", ConvNeXt{{2, 2, 6, 2}, 48, true}},
    {"convnext_pico", ConvNeXt{{2, 2, 6, 2}, 64, true}},
    {"convnext_nano", ConvNeXt{{2, 2, 8, 2}, 80, true}},
    {"convnext_tiny", ConvNeXt{{3, 3, 9, 3}, 96}},
    {"convnext_small", ConvNeXt{{3, 3, 27, 3}, 96}},
    {"convnext_base", ConvNeXt{{3, 3, 27, 3}, 128}},
    {"convnext_large", ConvNeXt{{3, 3, 27, 3}, 192}},
    {"vit_tiny_patch16_224", Vit{16, 192, 12, 3}},
    {"vit_tiny_patch16_384", Vit{16, 192, 12, 3}},
    {"vit_small_patch16_224", Vit{16, 384, 12, 6}},
    {"vit_small_patch16_384", Vit{16, 384, 12, 6}},
    {"vit_small_patch32_224", Vit{32, 384, 12, 6}},
    {"vit_small_patch32_384", Vit{32, 384, 12, 6}},
    {"vit_base_patch8_224", Vit{8, 768, 12, 12}},
    {"vit_base_patch16_224", Vit{16, 768, 12, 12}},
    {"vit_base_patch16_384", Vit{16, 768, 12, 12}},
    {"vit_base_patch32_224", Vit{32, 768, 12, 12}},
    {"vit_base_patch32_384", Vit{32, 768, 12, 12}},
    {"vit_large_patch16_224", Vit{16, 1024, 24, 16}},
    {"vit_large_patch16_384", Vit{16, 1024, 24, 16}},
    {"deit_tiny_patch16_224", Vit{16, 192, 12, 3}},
    {"deit_small_patch16_224", Vit{16, 384, 12, 6}},
    {"deit_base_patch16_224", Vit{16, 768, 12, 12}},
};

}  // namespace

std::vector<std::string_view> timm_architectures() {
  std::vector<std::string_view> names;
  for (const Architecture& each : kArchitectures) names.push_back(each.name);
  return names;
}

Model timm_model(std::string_view architecture, const ImageOptions& options) {
  const Architecture& chosen =
      kArchitectures[choose("architecture", architecture, timm_architectures())];
  Model model =
      std::visit([&](const auto& family) { return build(family, options); }, chosen.family);
  model.name = chosen.name;
  return model;
}

}  // namespace enginebench::networks
