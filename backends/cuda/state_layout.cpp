#include "backends/cuda/state_layout.h"

#include <utility>

#include "backends/cuda/resources.h"

namespace enginebench::cuda {
namespace {

// Of each [rows, columns] matrix in a stack.
void transpose(int64_t rows, int64_t columns, std::span<const float> from, std::span<float> to) {
  for (int64_t corner = 0; corner < std::ssize(from); corner += rows * columns) {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column) {
        to[corner + column * rows + row] = from[corner + row * columns + column];
      }
    }
  }
}

}  // namespace

StateLayout::StateLayout(const std::vector<Variable>& variables, Precision precision, bool on_host)
    : table(variables), bytes(DeviceMemory::kAlignment), is_served_by_host(on_host) {
  const auto take = [&](int64_t size) {
    return std::exchange(bytes, bytes + round_up(size, DeviceMemory::kAlignment));
  };
  for (const Variable& variable : variables) {
    Offsets& place = offsets.emplace_back();
    place.master = take(variable.type.bytes());
    if (is_16_bit(precision) &&
        (variable.kind == Variable::Kind::parameter || variable.kind == Variable::Kind::constant))
      place.narrow = take(variable.type.bytes() / 2);
  }
}

bool is_reordered(const TensorType& type) {
  return type.role == Role::weights && type.shape.size() == 4;
}

void to_device_order(const TensorType& type, std::span<const float> from, std::span<float> to) {
  transpose(type.shape[1], type.shape[2] * type.shape[3], from, to);
}

void to_host_order(const TensorType& type, std::span<const float> from, std::span<float> to) {
  transpose(type.shape[2] * type.shape[3], type.shape[1], from, to);
}

}  // namespace enginebench::cuda
