// EfficientNet and MobileNetV3, which are both stacks of inverted residual blocks.

#include <cmath>

#include "models/zoo/networks/families.h"
#include "models/zoo/networks/torch_layers.h"

namespace enginebench::networks {
namespace {

// Some like blocks, of which only the first has the stride.
struct MobileBlocks {
  int stage;
  int count;
  int64_t side;
  int64_t stride;
  double expansion;  // at 1, a block has no first convolution
  int64_t channels;
  bool has_gate;
  const char* activation;
};

constexpr MobileBlocks kEfficientNet[] = {
    {0, 1, 3, 1, 1, 16, true, "silu"},  {1, 2, 3, 2, 6, 24, true, "silu"},
    {2, 2, 5, 2, 6, 40, true, "silu"},  {3, 3, 3, 2, 6, 80, true, "silu"},
    {4, 3, 5, 1, 6, 112, true, "silu"}, {5, 4, 5, 2, 6, 192, true, "silu"},
    {6, 1, 3, 1, 6, 320, true, "silu"}};

constexpr MobileBlocks kMobileNetLarge[] = {
    {0, 1, 3, 1, 1, 16, false, "relu"},         {1, 1, 3, 2, 4, 24, false, "relu"},
    {1, 1, 3, 1, 3, 24, false, "relu"},         {2, 3, 5, 2, 3, 40, true, "relu"},
    {3, 1, 3, 2, 6, 80, false, "hard_swish"},   {3, 1, 3, 1, 2.5, 80, false, "hard_swish"},
    {3, 2, 3, 1, 2.3, 80, false, "hard_swish"}, {4, 2, 3, 1, 6, 112, true, "hard_swish"},
    {5, 3, 5, 2, 6, 160, true, "hard_swish"}};

constexpr MobileBlocks kMobileNetSmall[] = {
    {0, 1, 3, 2, 1, 16, true, "relu"},       {1, 1, 3, 2, 4.5, 24, false, "relu"},
    {1, 1, 3, 1, 3.67, 24, false, "relu"},   {2, 1, 5, 2, 4, 40, true, "hard_swish"},
    {2, 2, 5, 1, 6, 40, true, "hard_swish"}, {3, 2, 5, 1, 3, 48, true, "hard_swish"},
    {4, 3, 5, 2, 6, 96, true, "hard_swish"}};

// The nearest multiple of 8 that is no more than a tenth less.
int64_t round_channels(double channels) {
  const int64_t nearest = std::max<int64_t>(static_cast<int64_t>(channels + 4) / 8 * 8, 8);
  return static_cast<double>(nearest) < 0.9 * channels ? nearest + 8 : nearest;
}

class MobileStack {
 public:
  MobileStack(const ImageOptions& options, double width, bool is_mobilenet)
      : x(net.images(options)),
        drop_path_(options.drop_path),
        width_(width),
        is_mobilenet_(is_mobilenet) {}

  int64_t widened(int64_t channels) const {
    return round_channels(static_cast<double>(channels) * width_);
  }

  void conv_norm(const std::string& conv, const std::string& norm, int64_t filters,
                 const ConvSettings& settings, const char* activation) {
    x = net.batch_norm(norm, net.conv(conv, x, filters, settings));
    if (activation != nullptr) x = net.function(activation, {x});
  }

  void add_stages(std::span<const MobileBlocks> all, double depth) {
    const auto count_of = [&](const MobileBlocks& blocks) {
      return static_cast<int>(std::ceil(blocks.count * depth));
    };
    int total = is_mobilenet_ ? 1 : 0;  // timm counts its last convolution as a block
    for (const MobileBlocks& blocks : all) total += count_of(blocks);
    int done = 0;
    std::array<int, 7> in_stage{};
    for (const MobileBlocks& blocks : all) {
      for (int i = 0; i < count_of(blocks); ++i)
        add_block(path("blocks", blocks.stage, in_stage.at(blocks.stage)++), blocks,
                  i == 0 ? blocks.stride : 1, rising_rate(drop_path_, done++, total));
    }
  }

  TorchLayers net;
  Value x;

 private:
  void add_block(const std::string& name, const MobileBlocks& block, int64_t stride,
                 float drop_path_rate) {
    const Value input = x;
    const int64_t inputs = net.channels(x);
    const bool expands = block.expansion != 1;
    int norms = 0;
    const auto layer = [&](const char* conv, int64_t filters, const ConvSettings& settings,
                           const char* activation) {
      conv_norm(path(name, conv), fmt::format("{}.bn{}", name, ++norms), filters, settings,
                activation);
    };
    if (expands)
      layer("conv_pw", round_channels(static_cast<double>(inputs) * block.expansion), {},
            block.activation);
    const int64_t inner = net.channels(x);
    layer("conv_dw", inner, {block.side, stride, inner}, block.activation);
    if (block.has_gate)
      add_gate(path(name, "se"),
               is_mobilenet_ ? round_channels(static_cast<double>(inner) / 4) : inputs / 4);
    layer(expands ? "conv_pwl" : "conv_pw", widened(block.channels), {}, nullptr);
    if (stride == 1 && net.channels(x) == inputs) x = net.add_shortcut(x, input, drop_path_rate);
  }

  // Squeeze-and-excitation.
  void add_gate(const std::string& name, int64_t squeezed) {
    Value gate = net.conv(path(name, "conv_reduce"), net.mean(x), squeezed, {.bias = true});
    gate = net.function(is_mobilenet_ ? "relu" : "silu", {gate});
    gate = net.conv(path(name, "conv_expand"), gate, net.channels(x), {.bias = true});
    x = net.function("multiply",
                     {x, net.function(is_mobilenet_ ? "hard_sigmoid" : "sigmoid", {gate})});
  }

  float drop_path_;
  double width_;
  bool is_mobilenet_;
};

}  // namespace

Model build(const EfficientNet& family, const ImageOptions& options) {
  MobileStack stack(options, family.width, false);
  stack.conv_norm("conv_stem", "bn1", stack.widened(32), {3, 2}, "silu");
  stack.add_stages(kEfficientNet, family.depth);
  stack.conv_norm("conv_head", "bn2", stack.widened(1280), {}, "silu");
  TorchLayers& net = stack.net;
  const Value logits =
      net.classifier("classifier", net.mean(stack.x), options.classes, options.dropout);
  return std::move(net).finish("efficientnet", logits);
}

Model build(const MobileNetV3& family, const ImageOptions& options) {
  MobileStack stack(options, family.width, true);
  stack.conv_norm("conv_stem", "bn1", 16, {3, 2}, "hard_swish");
  stack.add_stages(
      family.is_large ? std::span<const MobileBlocks>(kMobileNetLarge) : kMobileNetSmall, 1);
  const std::string last = family.is_large ? "blocks.6.0" : "blocks.5.0";
  stack.conv_norm(path(last, "conv"), path(last, "bn1"), stack.widened(family.is_large ? 960 : 576),
                  {}, "hard_swish");
  TorchLayers& net = stack.net;
  Value x = net.conv("conv_head", net.mean(stack.x), family.is_large ? 1280 : 1024, {.bias = true});
  x = net.classifier("classifier", net.function("hard_swish", {x}), options.classes,
                     options.dropout);
  return std::move(net).finish("mobilenetv3", x);
}

}  // namespace enginebench::networks
