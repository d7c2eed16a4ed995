#pragma once

#include <map>

#include "backends/cuda/context.h"

namespace enginebench::cuda {

// Parameter servers on the host. Gradients are copied down, summed over the group and applied
// there, and the weights are copied up. All addresses are those of variables on the device.
class HostServer {
 public:
  HostServer(const Context& context, std::byte* state, int64_t state_bytes);

  // The host's copy of a variable. Of the optimizer's state, this is the one that counts.
  float* copy_of(const void* variable) const;

  void set_step(const StepInputs& step) { step_ = step; }
  // A reduce starts its copy at once, beside the rest of the backward pass.
  // If it `returns`, its sums also go back to the device.
  void start(Collective kind, std::span<float> values, int owner, bool returns);
  void finish();
  // Waits for the factor of the scaled updates that follow.
  void fetch_factor(const float* factor);
  // After `finish`, for a gradient that this rank owns.
  void update(const op::Update& op, std::span<const float> gradient, const float* weights,
              std::array<const float*, 2> slots);

 private:
  struct Landing {
    explicit Landing(size_t floats) : memory(static_cast<int64_t>(floats * sizeof(float))) {}
    float* floats() const { return reinterpret_cast<float*>(memory.data()); }

    PinnedMemory memory;
    Event is_filled;
  };
  struct Started {
    Collective kind;
    std::span<float> values;
    int owner;
    bool returns;
  };

  const Context& context_;
  std::byte* state_;
  PinnedMemory copies_;
  Landing factor_{1};
  Stream stream_;
  Event is_ready_;
  std::map<const float*, Landing> landings_;  // by the first gradient that they take
  std::vector<Started> started_;
  StepInputs step_;
};

}  // namespace enginebench::cuda
