#include "models/zoo/imagenet/builder.h"
#include "models/zoo/imagenet/networks.h"

namespace enginebench::imagenet {
namespace {

struct Layer {
  Kernel kernel;
  int64_t filters;
  int64_t stride = 1;
  Pad pad = Pad::same;
};

Layer halving(int64_t filters) { return {3, filters, 2, Pad::valid}; }

Value branch(Builder& net, Value x, const std::vector<Layer>& layers) {
  for (const Layer& layer : layers) {
    x = net.plain_conv(x, layer.kernel, layer.filters, layer.stride, layer.pad);
    x = net.relu(net.batch_norm(x, kDefaultNorm));
  }
  return x;
}

Value averaged(Builder& net, Value x) { return net.average_pool(x, 3, 1, Pad::same); }

Value stem(Builder& net, Value x) {
  x = net.max_pool(branch(net, x, {halving(32), {3, 32, 1, Pad::valid}, {3, 64}}), 3, 2);
  return net.max_pool(branch(net, x, {{1, 80}, {3, 192, 1, Pad::valid}}), 3, 2);
}

Value block_a(Builder& net, Value x, int64_t n) {
  return net.concat({branch(net, x, {{1, 64}}), branch(net, x, {{1, 48}, {5, 64}}),
                     branch(net, x, {{1, 64}, {3, 96}, {3, 96}}),
                     branch(net, averaged(net, x), {{1, n}})});
}

Value block_b(Builder& net, Value x) {
  return net.concat({branch(net, x, {halving(384)}),
                     branch(net, x, {{1, 64}, {3, 96}, halving(96)}), net.max_pool(x, 3, 2)});
}

Value block_c(Builder& net, Value x, int64_t n) {
  return net.concat({branch(net, x, {{1, 192}}),
                     branch(net, x, {{1, n}, {{1, 7}, n}, {{7, 1}, 192}}),
                     branch(net, x, {{1, n}, {{7, 1}, n}, {{1, 7}, n}, {{7, 1}, n}, {{1, 7}, 192}}),
                     branch(net, averaged(net, x), {{1, 192}})});
}

Value block_d(Builder& net, Value x) {
  return net.concat({branch(net, x, {{1, 192}, halving(320)}),
                     branch(net, x, {{1, 192}, {{1, 7}, 192}, {{7, 1}, 192}, halving(192)}),
                     net.max_pool(x, 3, 2)});
}

Value block_e(Builder& net, Value x, bool averages) {
  std::vector<Value> parts{branch(net, x, {{1, 320}})};
  const auto fork = [&](Value shared) {
    parts.push_back(branch(net, shared, {{{1, 3}, 384}}));
    parts.push_back(branch(net, shared, {{{3, 1}, 384}}));
  };
  fork(branch(net, x, {{1, 384}}));
  fork(branch(net, x, {{1, 448}, {3, 384}}));
  parts.push_back(
      branch(net, averages ? averaged(net, x) : net.max_pool(x, 3, 1, Pad::same), {{1, 192}}));
  return net.concat(parts);
}

}  // namespace

// Without the auxiliary head, which no flag of tf_cnn_benchmarks turns on.
ModelSpec inception3(const ZooOptions& options) {
  return classifier({299, 32}, options, [](Builder& net, Value x) {
    x = stem(net, x);
    for (const int64_t n : {32, 64, 64}) x = block_a(net, x, n);
    x = block_b(net, x);
    for (const int64_t n : {128, 160, 160, 192}) x = block_c(net, x, n);
    x = block_d(net, x);
    for (const bool averages : {true, false}) x = block_e(net, x, averages);
    return net.global_mean(x);
  });
}

}  // namespace enginebench::imagenet
