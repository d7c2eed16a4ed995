#pragma once

#include <algorithm>
#include <string_view>

#include "backends/cpu/program.h"

namespace enginebench::cpu {

// A rough time on one core. It decides only how many threads a stage is worth.
struct Work {
  double nanoseconds;

  static Work elements(int64_t count) { return {static_cast<double>(count) / 4}; }
  static Work multiply_adds(double count) { return {count / 32}; }
};

// [0, count) in blocks of one size, but for the last.
struct Blocks {
  int64_t total;
  int64_t size;

  // Blocks of a multiple of `granule`, as even as that allows: about `wanted` of them.
  static Blocks split(int64_t total, int64_t wanted, int64_t granule = 1) {
    return {total, round_up(ceil_div(total, std::max<int64_t>(wanted, 1)), granule)};
  }
  int64_t count() const { return ceil_div(total, size); }
  Range operator[](int64_t index) const {
    return {index * size, std::min(size, total - index * size)};
  }
};

// Scratch memory with a part for each thread. What a task leaves there does not last.
struct ThreadScratch {
  const Buffer* buffer;

  float* of(const Task& task) const {
    return buffer->floats() + task.thread * buffer->thread_stride;
  }
};

// How a node reads its inputs. In step, it needs of each only the elements that it is about to
// write.
enum class Reading { anywhere, in_step };

// Turns one node into stages.
class NodeLowering {
 public:
  NodeLowering(const Graph& graph, size_t node, const Target& target, Program& program)
      : graph_(graph),
        index_(node),
        node_(graph.nodes()[node]),
        target_(target),
        program_(program),
        first_scratch_(program.buffers.size()) {}

  const Graph& graph() const { return graph_; }
  const Node& node() const { return node_; }
  const Target& target() const { return target_; }
  const Kernels* kernels() const { return &target_.kernels; }
  bool is_in_bf16() const { return target_.precision == Precision::bf16; }
  // Enough for threads of unequal speed to finish together.
  int64_t wanted_tasks() const { return target_.threads == 1 ? 1 : int64_t{8} * target_.threads; }
  // No more than are worth a thread each.
  int64_t wanted_tasks(Work work) const;
  Work product_work() const;

  size_t input_count() const { return node_.inputs.size(); }
  size_t output_count() const { return node_.outputs.size(); }
  const Buffer* in(size_t index) const { return &program_.buffers[node_.inputs[index]]; }
  const Buffer* out(size_t index) const { return &program_.buffers[node_.outputs[index]]; }
  const Buffer* last_out() const { return out(node_.outputs.size() - 1); }
  const Shape& in_shape(size_t index) const { return graph_.shape(node_.inputs[index]); }
  const Shape& out_shape(size_t index) const { return graph_.shape(node_.outputs[index]); }

  // Puts the first output in the place of an input of its size and type, if nothing needs that
  // afterwards. This saves memory, and reading the lines that are written. Returns whether it did.
  bool overwrite_input(size_t index, Reading reading);
  // For an input on demand: a stored tensor of its size in fp32 that it comes from, and that is
  // otherwise needed no more. Null if there is none.
  const Buffer* spare_source(size_t index);
  // Lets the output be the input under another shape, if neither has to stay apart.
  bool alias_input();
  // For an output that is on demand. Keeps what `compute` reads until the last reader; null is
  // none.
  void compute_on_demand(size_t output, const std::vector<const Buffer*>& reads,
                         const ComputePiece& compute);
  // Promises that each of that many tasks will call show_pixels on what it writes of the output.
  void offer_pixels(int64_t tasks);
  // The tensor that is the last to be ready of all that this node reads, if its pixels are on offer
  // and it has the size of the first input. A pass over the inputs can then watch it being written.
  const Buffer* watchable_source() const;
  // Also moves the stages and the scratch that this node has so far before the source's node.
  void watch(const Buffer* source, const WatchElements& pass);
  // The next node, if it suits. This node's stages must then do its work too.
  std::optional<NodeLowering> take_next(const std::function<bool(const Node&)>& suits);

  // Memory that lasts for this node's stages.
  const Buffer* scratch_bytes(int64_t bytes);
  const Buffer* scratch(int64_t floats) { return scratch_bytes(floats * 4); }
  const Buffer* scratch_like(const Shape& shape, DType dtype = DType::f32);
  ThreadScratch thread_scratch(int64_t floats);
  // Memory for another form of a product's weights, with the stage that `add_stage_for` adds to
  // fill it from the weights alone. For constant weights it lasts, and that runs only after the
  // state has been written to.
  const Buffer* pack_weights(int64_t bytes,
                             const std::function<void(const Buffer*)>& add_stage_for);
  // Counts memory that the stages hold themselves.
  void count_table_bytes(int64_t bytes) { program_.table_bytes += bytes; }

  void name_kernel(std::string_view name);
  // With its instruction set.
  void name_own_kernel(const std::string& name) {
    name_kernel(name + ":" + std::string(name_of(target_.own_isa)));
  }
  // The stage is taken to read all of the node's inputs, and to write its outputs, the variables
  // that it changes, and the scratch that it has so far.
  void add_stage(int64_t tasks, Work work, std::function<void(const Task&)> run);
  // Adds a buffer to what this node's later stages write.
  void also_write(const Buffer* buffer) { also_written_.push_back(buffer); }
  // Promises that the last stage touches no others, so that more can run beside it. Null is none.
  void touches_only(std::vector<const Buffer*> reads, std::vector<const Buffer*> writes);
  // Lets the last stage start where the pass before it ended, on what the cache still holds.
  void run_backwards() { program_.stages.back().runs_backwards = true; }
  // Costly set-up of oneDNN, which runs once before the first step.
  void prepare_library(std::function<void()> prepare);
  void add_exchange_stage(const std::function<void(Group&)>& run);

  // Blocks of [0, count) that are worth a task each, for items of that many elements.
  Blocks item_blocks(int64_t count, int64_t item_size) const;
  // Calls run(range, task) over [0, count).
  template <typename Run>
  void add_range_stage(int64_t count, int64_t item_size, const Run& run) {
    const Blocks blocks = item_blocks(count, item_size);
    add_stage(blocks.count(), Work::elements(count * item_size),
              [=](const Task& task) { run(blocks[task.index], task); });
  }

 private:
  bool is_spare(const Buffer& owner, const Buffer& like, Reading reading) const;
  std::vector<const Buffer*> scratch_so_far() const;

  const Graph& graph_;
  size_t index_;
  const Node& node_;
  const Target& target_;
  Program& program_;
  size_t first_scratch_;
  std::vector<const Buffer*> also_read_;
  std::vector<const Buffer*> also_written_;
};

}  // namespace enginebench::cpu
