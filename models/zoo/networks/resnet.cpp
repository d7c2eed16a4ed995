#include <numeric>

#include "models/zoo/networks/families.h"
#include "models/zoo/networks/torch_layers.h"

namespace enginebench::networks {
namespace {

Value resnet_stem(TorchLayers& net, Value x, bool is_deep) {
  const auto finish = [&](const std::string& name, Value y) {
    return net.function("relu", {net.batch_norm(name, y)});
  };
  if (is_deep) {
    x = finish("conv1.1", net.conv("conv1.0", x, 32, {3, 2}));
    x = finish("conv1.4", net.conv("conv1.3", x, 32, {3}));
  }
  x = finish("bn1", is_deep ? net.conv("conv1.6", x, 64, {3}) : net.conv("conv1", x, 64, {7, 2}));
  return net.apply(op::MaxPool{{{3, 2, 1, 1}, {3, 2, 1, 1}}}, {x});
}

Value projection(TorchLayers& net, const std::string& name, Value x, int64_t filters,
                 int64_t stride, bool pools) {
  if (pools && stride > 1) {
    const auto axis = [&](int i) { return same_axis(net.graph().shape(x)[i], 2, stride); };
    x = net.graph().apply(name, op::AveragePool{{axis(1), axis(2)}}, {x});
  }
  const int first = pools ? 1 : 0;
  return net.batch_norm(path(name, first + 1),
                        net.conv(path(name, first), x, filters, {1, pools ? 1 : stride}));
}

Value resnet_block(TorchLayers& net, const ResNet& family, const std::string& name, Value x,
                   int64_t planes, int64_t stride, float drop_path_rate) {
  const int64_t outputs = family.bottleneck ? 4 * planes : planes;
  const Value shortcut =
      stride == 1 && net.channels(x) == outputs
          ? x
          : projection(net, path(name, "downsample"), x, outputs, stride, family.is_d);
  int count = 0;
  const auto layer = [&](int64_t filters, const ConvSettings& settings) {
    if (++count > 1) x = net.function("relu", {x});
    x = net.batch_norm(fmt::format("{}.bn{}", name, count),
                       net.conv(fmt::format("{}.conv{}", name, count), x, filters, settings));
  };
  if (family.bottleneck) {
    const int64_t width = planes * family.group_width / 64 * family.groups;
    layer(width, {});
    layer(width, {3, stride, family.groups});
    layer(outputs, {});
  } else {
    layer(planes, {3, stride});
    layer(outputs, {3});
  }
  return net.function("relu", {net.add_shortcut(x, shortcut, drop_path_rate)});
}

}  // namespace

Model build(const ResNet& family, const ImageOptions& options) {
  TorchLayers net;
  Value x = resnet_stem(net, net.images(options), family.is_d);
  const int blocks = std::reduce(family.depths.begin(), family.depths.end());
  int done = 0;
  for (size_t stage = 0; stage < family.depths.size(); ++stage) {
    for (int i = 0; i < family.depths[stage]; ++i) {
      x = resnet_block(net, family, fmt::format("layer{}.{}", stage + 1, i), x,
                       int64_t{64} << stage, stage > 0 && i == 0 ? 2 : 1,
                       rising_rate(options.drop_path, done++, blocks - 1));
    }
  }
  x = net.classifier("fc", net.mean(x), options.classes, options.dropout);
  return std::move(net).finish("resnet", x);
}

}  // namespace enginebench::networks
