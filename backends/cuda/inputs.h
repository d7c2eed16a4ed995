#pragma once

#include "backends/cuda/state.h"

namespace enginebench::cuda {

// Brings a step's inputs to the device while the step before still reads the old ones: from pinned
// memory to a landing place on the copy stream, and from there, behind that step, to where they
// belong.
class Inputs {
 public:
  // It takes this much of pinned memory, and as much on the device.
  static int64_t memory_need(const Graph& graph);

  Inputs(CudaState& state, const Graph& graph, const std::vector<std::byte*>& targets);

  std::span<std::byte> host_memory(int index);
  void send();
  bool select_rows(const std::shared_ptr<const ExampleTable>& table, std::span<const int64_t> rows);

 private:
  struct Slot {
    std::byte* target;
    int64_t offset;
    int64_t bytes;
    bool changed = false;
  };

  CudaState& state_;
  int64_t batch_;  // the selected rows come first in both memories
  std::vector<Slot> slots_;
  PinnedMemory pinned_;
  DeviceMemory landing_;
  Event pinned_free_;
  Event landing_free_;
};

}  // namespace enginebench::cuda
