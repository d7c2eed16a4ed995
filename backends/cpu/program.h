#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "backends/cpu/target.h"
#include "core/backend.h"
#include "core/passes/memory_planner.h"

namespace enginebench::cpu {

// A part of [0, count).
struct Range {
  int64_t first;
  int64_t count;

  int64_t end() const { return first + count; }
};

// Writes up to kPiece of a tensor's elements.
using ComputePiece = std::function<void(Range elements, float* to)>;

// Each task shows its elements in order.
using WatchElements = std::function<void(Range elements, int64_t task)>;

// Memory whose address is known only once the program is bound to its arenas.
struct Buffer {
  enum class Home {
    workspace,
    executable,
    state,
    thread,  // each thread has a copy, which no other thread touches in a step
    view,
    overwritten_input,
    alias,
    on_demand
  };
  Home home = Home::workspace;
  MemoryBlock block;  // its lifetime counts nodes
  int64_t offset = 0;
  std::byte* data = nullptr;
  // A view is some channels of its parent, and so has gaps between its pixels. An overwritten input
  // is a parent too: it has been read for the last time, and gives up its whole place. So is
  // the input of a reshape, whose result is an alias of it. A thread's scratch has the area
  // of all threads as its parent.
  Buffer* parent = nullptr;
  // A tensor on demand has no place. Its readers compute it from these.
  ComputePiece compute = {};
  std::vector<Buffer*> sources = {};
  // A node that writes it a range of pixels at a time gives its count of tasks. A later node may
  // then ask to be shown each range, while that is in the cache.
  int64_t writing_tasks = 0;
  WatchElements watch = {};
  bool has_views = false;
  int64_t pixel_stride = 0;
  int64_t thread_stride = 0;  // in floats, from one thread's scratch to the next's
  DType dtype = DType::f32;
  bool is_constant = false;
  bool is_scratch = false;  // and none of the graph's tensors

  bool is_bf16() const { return dtype == DType::bf16; }
  int64_t elements() const { return block.bytes / size_of(dtype); }
  bool is_view() const { return home == Home::view; }
  bool is_on_demand() const { return home == Home::on_demand; }
  // The buffer whose place this one lies in.
  Buffer& owner() { return parent != nullptr ? parent->owner() : *this; }
  const Buffer& owner() const { return parent != nullptr ? parent->owner() : *this; }
  std::byte* address() const { return parent != nullptr ? parent->address() + offset : data; }
  void show_pixels(Range pixels, int64_t task) const {
    if (watch) watch({pixels.first * pixel_stride, pixels.count * pixel_stride}, task);
  }
  float* pixel(int64_t index) const { return floats() + index * pixel_stride; }
  template <typename T>
  T* as() const {
    return reinterpret_cast<T*>(data);
  }
  float* floats() const { return as<float>(); }
  // From that element on, in either type.
  Rows rows(int64_t first, int64_t stride = 0) const {
    return {data + first * size_of(dtype), stride, is_bf16()};
  }
};

// The kernels do not write to what they are given to read.
inline Rows rows_at(const float* values, int64_t stride = 0) {
  return {const_cast<float*>(values), stride};
}

struct Task {
  int64_t index;
  int thread;
  const StepInputs& step;
};

// With less work than this, a thread would spend more on taking it over and fetching its data.
inline constexpr double kWorthAThreadNanoseconds = 3000;

// Independent tasks. The result must not depend on which thread takes which.
struct Stage {
  size_t node;
  int64_t tasks;
  std::function<void(const Task&)> run;
  double nanoseconds = 0;       // a rough time on one core
  bool runs_backwards = false;  // through each thread's share of the tasks
  bool is_exchange = false;     // runs on the main thread, as MPI wants
  // All that it may touch, which decides what can run beside it.
  std::vector<const Buffer*> reads = {};
  std::vector<const Buffer*> writes = {};
};

// A lowered graph with its memory planned, but none taken.
struct Program {
  std::deque<Buffer> buffers;  // one for each value, then scratch; stages point to them
  std::vector<const Buffer*> outputs;
  std::vector<Stage> stages;
  std::vector<Stage> packing_stages;  // of constant weights
  // Costly set-up, which planning alone does not need. It runs once, before the first step.
  std::vector<std::function<void()>> preparations;
  std::vector<OpTiming> timings;  // one for each node
  size_t lowered_nodes = 0;       // a lowering may take the next node with it
  int64_t workspace_bytes = 0;
  int64_t executable_bytes = 0;
  int64_t table_bytes = 0;  // held by the stages themselves
};

// A fused graph, with the nodes that this backend adds for itself.
Graph for_lowering(const Graph& graph, const Target& target);

// The program refers to `target`, which must outlive it.
Program lower(const Graph& graph, const Target& target);

}  // namespace enginebench::cpu
