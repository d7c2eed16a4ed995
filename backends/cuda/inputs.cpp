#include "backends/cuda/inputs.h"

#include <algorithm>
#include <cstring>

namespace enginebench::cuda {
namespace {

int64_t batch_of(const Graph& graph) {
  return graph.inputs().empty() || graph.shape(graph.inputs()[0]).empty()
             ? 0
             : graph.shape(graph.inputs()[0])[0];
}

int64_t aligned(int64_t bytes) { return round_up(bytes, DeviceMemory::kAlignment); }

int64_t bytes_of_rows(int64_t batch) { return batch * int64_t{sizeof(int64_t)}; }

}  // namespace

int64_t Inputs::memory_need(const Graph& graph) {
  int64_t bytes = aligned(bytes_of_rows(batch_of(graph)));
  for (const Value input : graph.inputs()) bytes += aligned(graph.type(input).bytes());
  return bytes;
}

Inputs::Inputs(CudaState& state, const Graph& graph, const std::vector<std::byte*>& targets)
    : state_(state),
      batch_(batch_of(graph)),
      pinned_(memory_need(graph)),
      landing_(memory_need(graph), state.context().stream) {
  landing_free_.record(state.context().stream);
  int64_t offset = aligned(bytes_of_rows(batch_));
  for (size_t i = 0; i < targets.size(); ++i) {
    slots_.push_back({targets[i], offset, graph.type(graph.inputs()[i]).bytes()});
    offset += aligned(slots_.back().bytes);
  }
}

std::span<std::byte> Inputs::host_memory(int index) {
  pinned_free_.wait();
  Slot& slot = slots_.at(index);
  slot.changed = true;
  return {pinned_.data() + slot.offset, static_cast<size_t>(slot.bytes)};
}

void Inputs::send() {
  if (std::ranges::none_of(slots_, &Slot::changed)) return;
  const Context& context = state_.context();
  landing_free_.hold_back(context.copy_stream);
  for (const Slot& slot : slots_) {
    if (!slot.changed) continue;
    context.copy_stream.copy(landing_.data() + slot.offset, pinned_.data() + slot.offset,
                             slot.bytes, cudaMemcpyHostToDevice);
  }
  pinned_free_.record(context.copy_stream);
  pinned_free_.hold_back(context.stream);
  for (Slot& slot : slots_) {
    if (!std::exchange(slot.changed, false)) continue;
    context.stream.copy(slot.target, landing_.data() + slot.offset, slot.bytes,
                        cudaMemcpyDeviceToDevice);
  }
  landing_free_.record(context.stream);
}

bool Inputs::select_rows(const std::shared_ptr<const ExampleTable>& table,
                         std::span<const int64_t> rows) {
  const std::vector<DeviceMemory>& columns = state_.resident_columns(table);
  if (columns.empty()) return false;
  for (size_t i = 0; i < slots_.size(); ++i) {
    if (std::ssize(rows) != batch_ ||
        table->columns.at(i).example_bytes * batch_ != slots_[i].bytes) {
      throw std::logic_error("the selected rows are not the size of the step's inputs");
    }
  }

  const Stream& stream = state_.context().stream;
  pinned_free_.wait();
  std::memcpy(pinned_.data(), rows.data(), rows.size_bytes());
  stream.copy(landing_.data(), pinned_.data(), bytes_of_rows(batch_), cudaMemcpyHostToDevice);
  pinned_free_.record(stream);
  for (size_t i = 0; i < slots_.size(); ++i) {
    const int64_t row_bytes = table->columns[i].example_bytes;
    launch(CopyRows{columns[i].data(), row_bytes, slots_[i].target, row_bytes, batch_, row_bytes,
                    reinterpret_cast<const int64_t*>(landing_.data())},
           stream.get());
    slots_[i].changed = false;
  }
  landing_free_.record(stream);
  return true;
}

}  // namespace enginebench::cuda
