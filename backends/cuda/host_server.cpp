#include "backends/cuda/host_server.h"

#include <algorithm>
#include <cmath>

namespace enginebench::cuda {

HostServer::HostServer(const Context& context, std::byte* state, int64_t state_bytes)
    : context_(context), state_(state), copies_(state_bytes) {}

float* HostServer::copy_of(const void* variable) const {
  if (variable == nullptr) return nullptr;
  return reinterpret_cast<float*>(copies_.data() +
                                  (static_cast<const std::byte*>(variable) - state_));
}

void HostServer::start(Collective kind, std::span<float> values, int owner, bool returns) {
  started_.push_back({kind, values, owner, returns});
  if (kind == Collective::broadcast) return;
  const Landing& landing = landings_.try_emplace(values.data(), values.size()).first->second;
  is_ready_.record(context_.stream);
  is_ready_.hold_back(stream_);
  stream_.copy(landing.floats(), values.data(), static_cast<int64_t>(values.size_bytes()),
               cudaMemcpyDeviceToHost);
  landing.is_filled.record(stream_);
}

void HostServer::finish() {
  Group& group = *context_.options.group;
  for (const auto& [kind, values, owner, returns] : started_) {
    float* on_host = copy_of(values.data());
    if (kind != Collective::broadcast) {
      const Landing& landing = landings_.at(values.data());
      landing.is_filled.wait();
      on_host = landing.floats();
    }
    group.start(kind, {on_host, values.size()}, owner);
    group.finish();
  }
  for (const auto& [kind, values, owner, returns] : started_) {
    const bool is_broadcast = kind == Collective::broadcast;
    const bool has_sums = kind == Collective::all_reduce || owner == group.rank();
    if (!is_broadcast && !(returns && has_sums)) continue;
    context_.stream.copy(
        values.data(), is_broadcast ? copy_of(values.data()) : landings_.at(values.data()).floats(),
        static_cast<int64_t>(values.size_bytes()), cudaMemcpyHostToDevice);
  }
  started_.clear();
}

void HostServer::fetch_factor(const float* factor) {
  context_.stream.copy(factor_.floats(), factor, sizeof *factor, cudaMemcpyDeviceToHost);
  context_.stream.wait();
}

void HostServer::update(const op::Update& op, std::span<const float> gradient, const float* weights,
                        std::array<const float*, 2> slots) {
  const float unscale = op.scaled ? *factor_.floats() : 1;
  if (unscale == 0) return;
  const auto& [first, landing] = *std::prev(landings_.upper_bound(gradient.data()));
  const std::span sum(landing.floats() + (gradient.data() - first), gradient.size());
  if (unscale != 1)
    std::ranges::transform(sum, sum.begin(), [=](float value) { return value * unscale; });
  context_.options.update_on_host(op.optimizer, step_, sum, copy_of(weights),
                                  {copy_of(slots[0]), copy_of(slots[1])});
  // A ReLU of cuBLASLt might hide this from the loss.
  if (!std::all_of(copy_of(weights), copy_of(weights) + sum.size(),
                   [](float weight) { return std::isfinite(weight); }))
    throw Error(ExitCode::diverged,
                "the weights stopped being finite; try a lower --init_learning_rate");
}

}  // namespace enginebench::cuda
