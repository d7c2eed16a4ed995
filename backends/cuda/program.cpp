#include "backends/cuda/program.h"

namespace enginebench::cuda {

std::byte* Binding::address(Tensor tensor) const {
  if (tensor.buffer < 0) return nullptr;
  return bases[static_cast<size_t>(program.place(tensor))] + program.offset(tensor);
}

Tensor Program::allocate(Place place, DType element, int64_t count) {
  const int64_t size = round_up(count * size_of(element), DeviceMemory::kAlignment);
  int64_t& taken = bytes_[static_cast<size_t>(place)];
  buffers_.push_back({place, taken, {size, std::ssize(stages), std::ssize(stages)}});
  taken += size;
  return {static_cast<int>(buffers_.size()) - 1, element};
}

Tensor Program::in_state(DType element, int64_t offset) {
  buffers_.push_back({Place::state, offset, {}});
  return {static_cast<int>(buffers_.size()) - 1, element};
}

void Program::use(Tensor tensor) { buffers_[tensor.buffer].block.last_step = std::ssize(stages); }

void Program::plan() {
  std::vector<MemoryBlock> blocks;
  for (const Buffer& buffer : buffers_) {
    if (buffer.place == Place::workspace) blocks.push_back(buffer.block);
  }
  const MemoryPlan plan = plan_memory(blocks, DeviceMemory::kAlignment);
  auto offset = plan.offsets.begin();
  for (Buffer& buffer : buffers_) {
    if (buffer.place == Place::workspace) buffer.offset = *offset++;
  }
  bytes_[static_cast<size_t>(Place::workspace)] = plan.bytes;
}

}  // namespace enginebench::cuda
