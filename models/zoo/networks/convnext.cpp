#include <numeric>

#include "models/zoo/networks/families.h"
#include "models/zoo/networks/torch_layers.h"

namespace enginebench::networks {
namespace {

constexpr float kConvNeXtEpsilon = 1e-6F;

Value convnext_block(TorchLayers& net, const std::string& name, Value x, bool conv_mlp,
                     float drop_path_rate) {
  const int64_t width = net.channels(x);
  const auto mix = [&](const char* layer, Value from, int64_t units) {
    return conv_mlp ? net.conv(path(name, layer), from, units, {.bias = true})
                    : net.linear(path(name, layer), from, units);
  };
  Value y = net.conv(path(name, "conv_dw"), x, width, {7, 1, width, true});
  y = mix("mlp.fc1", net.layer_norm(path(name, "norm"), y, kConvNeXtEpsilon), 4 * width);
  y = mix("mlp.fc2", net.function("gelu", {y}), width);
  const Value gamma = net.parameter(path(name, "gamma"), {width}, Initializer::constant(1e-6));
  return net.add_shortcut(net.function("multiply", {y, gamma}), x, drop_path_rate);
}

}  // namespace

Model build(const ConvNeXt& family, const ImageOptions& options) {
  TorchLayers net(0.02);
  Value x = net.conv("stem.0", net.images(options), family.width, {4, 4, 1, true, false});
  x = net.layer_norm("stem.1", x, kConvNeXtEpsilon);
  const int blocks = std::reduce(family.depths.begin(), family.depths.end());
  int done = 0;
  for (size_t stage = 0; stage < family.depths.size(); ++stage) {
    if (stage > 0) {
      const std::string name = path("stages", stage, "downsample");
      x = net.layer_norm(path(name, 0), x, kConvNeXtEpsilon);
      x = net.conv(path(name, 1), x, 2 * net.channels(x), {2, 2, 1, true, false});
    }
    for (int i = 0; i < family.depths[stage]; ++i)
      x = convnext_block(net, path("stages", stage, "blocks", i), x, family.conv_mlp,
                         rising_rate(options.drop_path, done++, blocks - 1));
  }
  x = net.layer_norm("head.norm", net.mean(x), kConvNeXtEpsilon);
  x = net.classifier("head.fc", x, options.classes, options.dropout);
  return std::move(net).finish("convnext", x);
}

}  // namespace enginebench::networks
