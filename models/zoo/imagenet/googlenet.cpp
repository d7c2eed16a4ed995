#include "models/zoo/imagenet/builder.h"
#include "models/zoo/imagenet/networks.h"

namespace enginebench::imagenet {

ModelSpec googlenet(const ZooOptions& options) {
  return classifier({224, 32}, options, [](Builder& net, Value x) {
    const auto halve = [&] { x = net.max_pool(x, 3, 2, Pad::same); };
    const auto mix = [&](int ones, int before_threes, int threes, int before_fives, int fives,
                         int pooled) {
      x = net.concat({net.conv(x, 1, ones), net.conv(net.conv(x, 1, before_threes), 3, threes),
                      net.conv(net.conv(x, 1, before_fives), 5, fives),
                      net.conv(net.max_pool(x, 3, 1, Pad::same), 1, pooled)});
    };
    x = net.conv(x, 7, 64, 2);
    halve();
    x = net.conv(net.conv(x, 1, 64), 3, 192);
    halve();
    mix(64, 96, 128, 16, 32, 32);
    mix(128, 128, 192, 32, 96, 64);
    halve();
    mix(192, 96, 208, 16, 48, 64);
    mix(160, 112, 224, 24, 64, 64);
    mix(128, 128, 256, 24, 64, 64);
    mix(112, 144, 288, 32, 64, 64);
    mix(256, 160, 320, 32, 128, 128);
    halve();
    mix(256, 160, 320, 32, 128, 128);
    mix(384, 192, 384, 48, 128, 128);
    return net.global_mean(x);
  });
}

}  // namespace enginebench::imagenet
