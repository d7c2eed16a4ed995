#include "backends/cpu/weight_layout.h"

namespace enginebench::cpu {
namespace {

// A matrix of the host's order that the device holds transposed.
struct Block {
  int64_t host;
  int64_t host_stride;
  int64_t device;
  int64_t device_stride;
  int64_t rows;
  int64_t columns;
};

bool is_reordered(const TensorType& type) {
  return type.role == Role::weights && (type.shape.size() == 2 || type.shape.size() == 4);
}

std::vector<Block> blocks_of(const Kernels& kernels, const Shape& shape) {
  const int64_t outputs = shape[0];
  const int64_t inputs = shape[1];
  std::vector<Block> blocks;
  if (shape.size() == 2) {
    const Panels panels(kernels, outputs);
    for (int64_t panel = 0; panel < panels.count(); ++panel) {
      const int64_t start = panels.first(panel) * inputs;
      blocks.push_back({start, inputs, start, panels.width(panel), panels.width(panel), inputs});
    }
    return blocks;
  }
  const int64_t taps = shape[2] * shape[3];
  for (int64_t in = 0; in < inputs; ++in) {
    blocks.push_back({in * taps, inputs * taps, in * outputs, inputs * outputs, outputs, taps});
  }
  return blocks;
}

}  // namespace

void to_device_order(const Kernels& kernels, const TensorType& type, const float* host,
                     float* device) {
  if (!is_reordered(type)) {
    std::copy_n(host, type.elements(), device);
    return;
  }
  for (const Block& block : blocks_of(kernels, type.shape)) {
    kernels.matrix.transpose(host + block.host, block.host_stride, device + block.device,
                             block.device_stride, block.rows, block.columns);
  }
}

void to_host_order(const Kernels& kernels, const TensorType& type, const float* device,
                   float* host) {
  if (!is_reordered(type)) {
    std::copy_n(device, type.elements(), host);
    return;
  }
  for (const Block& block : blocks_of(kernels, type.shape)) {
    kernels.matrix.transpose(device + block.device, block.device_stride, host + block.host,
                             block.host_stride, block.columns, block.rows);
  }
}

}  // namespace enginebench::cpu
