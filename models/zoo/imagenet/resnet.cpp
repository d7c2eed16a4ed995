#include <array>

#include "models/zoo/imagenet/builder.h"
#include "models/zoo/imagenet/networks.h"

namespace enginebench::imagenet {
namespace {

constexpr BatchNormSettings kResnetNorm{0.9F, 1e-5F, true};

Value conv_norm(Builder& net, Value x, int64_t side, int64_t filters, int64_t stride) {
  return net.batch_norm(net.plain_conv(x, side, filters, stride, Pad::resnet), kResnetNorm);
}

struct Block {
  ResnetVersion version;
  int64_t width;
  int64_t stride;
  bool projects;
};

Value bottleneck(Builder& net, Value x, const Block& block) {
  const bool v2 = block.version == ResnetVersion::v2;
  const bool strides_late = block.version == ResnetVersion::v1_5;
  const auto widen = [&](Value from, int64_t stride) {
    return v2 ? net.plain_conv(from, 1, 4 * block.width, stride, Pad::resnet)
              : conv_norm(net, from, 1, 4 * block.width, stride);
  };
  // v2 does mix two settings of batch norm.
  const Value input = v2 ? net.relu(net.batch_norm(x, kDefaultNorm)) : x;
  const Value shortcut = block.projects ? widen(input, block.stride) : x;
  Value y = net.relu(conv_norm(net, input, 1, block.width, strides_late ? 1 : block.stride));
  y = net.relu(conv_norm(net, y, 3, block.width, strides_late ? block.stride : 1));
  y = net.add(widen(y, 1), shortcut);
  return v2 ? y : net.relu(y);
}

}  // namespace

ModelSpec resnet(int layers, ResnetVersion version, const ZooOptions& options) {
  using Stages = std::array<int, 4>;
  const Stages depths =
      std::map<int, Stages>{{50, {3, 4, 6, 3}}, {101, {3, 4, 23, 3}}, {152, {3, 8, 36, 3}}}.at(
          layers);
  ModelSpec spec = classifier({224, layers == 50 ? 64 : 32}, options, [=](Builder& net, Value x) {
    x = net.max_pool(net.relu(conv_norm(net, x, 7, 64, 2)), 3, 2, Pad::same);
    for (size_t stage = 0; stage < depths.size(); ++stage) {
      for (int i = 0; i < depths[stage]; ++i) {
        x = bottleneck(net, x,
                       {version, int64_t{64} << stage, stage > 0 && i == 0 ? 2 : 1, i == 0});
      }
    }
    if (version == ResnetVersion::v2) x = net.relu(net.batch_norm(x, kDefaultNorm));
    return net.global_mean(x);
  });
  spec.recipe.learning_rate = LearningRate::for_resnet(0.128);
  return spec;
}

}  // namespace enginebench::imagenet
