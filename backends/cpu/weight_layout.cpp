#include "backends/cpu/weight_layout.h"

namespace enginebench::cpu {
namespace {

bool is_reordered(const TensorType& type) {
  return type.role == Role::weights && (type.shape.size() == 2 || type.shape.size() == 4);
}

}  // namespace

void WeightBlock::to_device(const Kernels& kernels, const float* from, float* to) const {
  kernels.matrix.transpose(from + host, host_stride, to + device, device_stride, rows, columns);
}

void WeightBlock::to_host(const Kernels& kernels, const float* from, float* to) const {
  kernels.matrix.transpose(from + device, device_stride, to + host, host_stride, columns, rows);
}

std::vector<WeightBlock> weight_blocks(const Kernels& kernels, const Shape& shape) {
  const int64_t outputs = shape[0];
  const int64_t inputs = shape[1];
  std::vector<WeightBlock> blocks;
  if (shape.size() == 2) {
    const Panels panels(kernels, outputs);
    for (int64_t panel = 0; panel < panels.count(); ++panel) {
      const int64_t start = panels.first(panel) * inputs;
      blocks.push_back({start, inputs, start, panels.width(panel), panels.width(panel), inputs});
    }
    return blocks;
  }
  const int64_t taps = shape[2] * shape[3];
  if (taps == 1) {
    for (int64_t in = 0; in < inputs; in += kLineFloats) {
      blocks.push_back({in, inputs, in * outputs, outputs, outputs,
                        std::min<int64_t>(kLineFloats, inputs - in)});
    }
    return blocks;
  }
  for (int64_t in = 0; in < inputs; ++in) {
    blocks.push_back({in * taps, inputs * taps, in * outputs, inputs * outputs, outputs, taps});
  }
  return blocks;
}

void to_device_order(const Kernels& kernels, const TensorType& type, const float* host,
                     float* device) {
  if (!is_reordered(type)) {
    std::copy_n(host, type.elements(), device);
    return;
  }
  for (const WeightBlock& block : weight_blocks(kernels, type.shape))
    block.to_device(kernels, host, device);
}

void to_host_order(const Kernels& kernels, const TensorType& type, const float* device,
                   float* host) {
  if (!is_reordered(type)) {
    std::copy_n(device, type.elements(), host);
    return;
  }
  for (const WeightBlock& block : weight_blocks(kernels, type.shape))
    block.to_host(kernels, device, host);
}

}  // namespace enginebench::cpu
