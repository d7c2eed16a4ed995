// The networks without branches.
#include <array>

#include "models/zoo/imagenet/builder.h"
#include "models/zoo/imagenet/networks.h"

namespace enginebench::imagenet {
namespace {

Value two_wide_layers(Builder& net, Value x) {
  x = net.dropout(net.dense(x, 4096));
  return net.dropout(net.dense(x, 4096));
}

}  // namespace

ModelSpec trivial(const ZooOptions& options) {
  return classifier({227, 32}, options,
                    [](Builder& net, Value x) { return net.dense(net.dense(x, 1), 4096); });
}

ModelSpec lenet(const ZooOptions& options) {
  return classifier({28, 32}, options, [](Builder& net, Value x) {
    x = net.max_pool(net.conv(x, 5, 32), 2, 2);
    x = net.max_pool(net.conv(x, 5, 64), 2, 2);
    return net.dense(x, 512);
  });
}

ModelSpec alexnet(const ZooOptions& options) {
  return classifier({227, 512, true}, options, [](Builder& net, Value x) {
    x = net.max_pool(net.conv(x, 11, 64, 4, Pad::valid), 3, 2);
    x = net.max_pool(net.conv(x, 5, 192), 3, 2);
    x = net.conv(x, 3, 384);
    x = net.conv(x, 3, 384);
    x = net.max_pool(net.conv(x, 3, 256), 3, 2);
    return two_wide_layers(net, x);
  });
}

ModelSpec vgg(int layers, const ZooOptions& options) {
  using Stages = std::array<int, 5>;
  const Stages depths =
      std::map<int, Stages>{{11, {1, 1, 2, 2, 2}}, {16, {2, 2, 3, 3, 3}}, {19, {2, 2, 4, 4, 4}}}.at(
          layers);
  return classifier({224, 64, true}, options, [depths](Builder& net, Value x) {
    constexpr Stages kFilters = {64, 128, 256, 512, 512};
    for (size_t stage = 0; stage < depths.size(); ++stage) {
      for (int i = 0; i < depths[stage]; ++i) x = net.conv(x, 3, kFilters[stage]);
      x = net.max_pool(x, 2, 2);
    }
    return two_wide_layers(net, x);
  });
}

}  // namespace enginebench::imagenet
