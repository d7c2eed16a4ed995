#include "backends/cpu/ops/node_lowering.h"

#include <set>
#include <utility>

#include "core/graph/cost.h"
#include "core/graph/op_traits.h"

namespace enginebench::cpu {
namespace {

bool is_whole(const Buffer& buffer) {
  return buffer.home == Buffer::Home::workspace && !buffer.has_views;
}

// Every buffer is the program's, and const only to the lowerings.
Buffer& own(const Buffer* buffer) { return const_cast<Buffer&>(*buffer); }

void add_stored(const Buffer& buffer, std::set<const Buffer*>& stored) {
  if (!buffer.is_on_demand()) stored.insert(&buffer);
  for (const Buffer* source : buffer.sources) add_stored(*source, stored);
}

void keep_until(Buffer& buffer, int64_t step) {
  Buffer& owner = buffer.owner();
  if (owner.home == Buffer::Home::workspace)
    owner.block.last_step = std::max(owner.block.last_step, step);
  for (Buffer* source : buffer.sources) keep_until(*source, step);
}

bool comes_from(Buffer& buffer, const Buffer& owner) {
  return &buffer.owner() == &owner || std::ranges::any_of(buffer.sources, [&](Buffer* source) {
    return comes_from(*source, owner);
  });
}

void append(std::vector<const Buffer*>& to, const std::vector<const Buffer*>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

}  // namespace

int64_t NodeLowering::wanted_tasks(Work work) const {
  return std::clamp<int64_t>(static_cast<int64_t>(work.nanoseconds / kWorthAThreadNanoseconds), 1,
                             wanted_tasks());
}

// With few rows, it is that of reading the weights.
Work NodeLowering::product_work() const {
  const Work sums = Work::multiply_adds(static_cast<double>(multiply_accumulates(graph_, node_)));
  return {std::max(sums.nanoseconds,
                   Work::elements(element_count(in_shape(input_count() > 1 ? 1 : 0))).nanoseconds)};
}

bool NodeLowering::is_spare(const Buffer& owner, const Buffer& like, Reading reading) const {
  const auto readers = std::ranges::count_if(
      node_.inputs, [&](Value input) { return comes_from(program_.buffers[input], owner); });
  return is_whole(owner) && owner.block.bytes == like.block.bytes &&
         owner.is_bf16() == like.is_bf16() &&
         owner.block.last_step == static_cast<int64_t>(index_) &&
         (readers == 1 || reading == Reading::in_step);
}

bool NodeLowering::overwrite_input(size_t index, Reading reading) {
  Buffer& result = program_.buffers[node_.outputs[0]];
  Buffer& owner = program_.buffers[node_.inputs[index]].owner();
  if (!is_whole(result) || !is_spare(owner, result, reading)) return false;
  owner.block.last_step = result.block.last_step;
  result.home = Buffer::Home::overwritten_input;
  result.parent = &owner;
  return true;
}

const Buffer* NodeLowering::spare_source(size_t index) {
  Buffer& input = program_.buffers[node_.inputs[index]];
  for (std::vector<Buffer*> left = input.sources; !left.empty();) {
    Buffer& source = *left.back();
    left.pop_back();
    left.insert(left.end(), source.sources.begin(), source.sources.end());
    if (!source.is_scratch && !input.is_bf16() &&
        is_spare(source.owner(), input, Reading::anywhere)) {
      also_write(&source);
      return &source;
    }
  }
  return nullptr;
}

bool NodeLowering::alias_input() {
  Buffer& result = program_.buffers[node_.outputs[0]];
  Buffer& owner = program_.buffers[node_.inputs[0]].owner();
  // An update could change a variable while its alias is in use.
  if (result.home != Buffer::Home::workspace || result.dtype != owner.dtype ||
      (owner.home == Buffer::Home::state && !owner.is_constant))
    return false;
  keep_until(owner, result.block.last_step);
  owner.has_views |= result.has_views;
  result.home = Buffer::Home::alias;
  result.parent = &owner;
  return true;
}

void NodeLowering::compute_on_demand(size_t output, const std::vector<const Buffer*>& reads,
                                     const ComputePiece& compute) {
  Buffer& result = program_.buffers[node_.outputs[output]];
  result.compute = compute;
  for (const Buffer* each : reads) {
    if (each != nullptr) result.sources.push_back(&own(each));
  }
  keep_until(result, result.block.last_step);
  if (node_.outputs.size() == 1) name_kernel("on demand");
}

void NodeLowering::offer_pixels(int64_t tasks) {
  Buffer& result = program_.buffers[node_.outputs[0]];
  if (!result.is_view()) result.writing_tasks = tasks;
}

const Buffer* NodeLowering::watchable_source() const {
  std::set<const Buffer*> stored;
  for (const Value input : node_.inputs) add_stored(program_.buffers[input], stored);
  const auto step_of = [](const Buffer* buffer) { return buffer->block.first_step; };
  const Buffer* last = std::ranges::max(stored, {}, step_of);
  // A concat's output starts with its first part, and is ready only later.
  const bool is_sure = std::ranges::count(stored, step_of(last), step_of) == 1 &&
                       std::ranges::none_of(stored, &Buffer::has_views);
  return is_sure && last->writing_tasks > 0 && !last->watch && last->elements() == in(0)->elements()
             ? last
             : nullptr;
}

void NodeLowering::watch(const Buffer* source, const WatchElements& pass) {
  own(source).watch = pass;
  const int64_t step = source->block.first_step;
  for (size_t i = first_scratch_; i < program_.buffers.size(); ++i)
    program_.buffers[i].block.first_step = step;
  std::vector<Stage>& stages = program_.stages;
  for (Stage& stage : stages) {
    if (stage.node != static_cast<size_t>(step) || std::ranges::count(stage.writes, source) == 0)
      continue;
    for (size_t i = 0; i < input_count(); ++i) stage.reads.push_back(in(i));
    append(stage.writes, scratch_so_far());
  }
  std::rotate(std::ranges::find(stages, static_cast<size_t>(step), &Stage::node),
              std::ranges::find(stages, index_, &Stage::node), stages.end());
}

std::optional<NodeLowering> NodeLowering::take_next(const std::function<bool(const Node&)>& suits) {
  const size_t next = index_ + 1;
  if (next == graph_.nodes().size() || !suits(graph_.nodes()[next])) return std::nullopt;
  ++program_.lowered_nodes;
  for (const Value output : graph_.nodes()[next].outputs) {
    Buffer& buffer = program_.buffers[output];
    buffer.block.first_step = std::min(buffer.block.first_step, static_cast<int64_t>(index_));
  }
  program_.timings[index_].flops += std::exchange(program_.timings[next].flops, 0);
  program_.timings[next].kernel = "with the one before";
  NodeLowering taken(graph_, next, target_, program_);
  taken.index_ = index_;
  taken.first_scratch_ = first_scratch_;
  for (size_t i = 0; i < taken.input_count(); ++i) also_read_.push_back(taken.in(i));
  for (size_t i = 0; i < taken.output_count(); ++i) also_write(taken.out(i));
  return taken;
}

const Buffer* NodeLowering::scratch_bytes(int64_t bytes) {
  const auto now = static_cast<int64_t>(index_);
  return &program_.buffers.emplace_back(Buffer{.block = {bytes, now, now}, .is_scratch = true});
}

const Buffer* NodeLowering::scratch_like(const Shape& shape, DType dtype) {
  const Buffer* buffer = scratch_bytes(element_count(shape) * size_of(dtype));
  program_.buffers.back().dtype = dtype;
  program_.buffers.back().pixel_stride = shape.back();
  return buffer;
}

ThreadScratch NodeLowering::thread_scratch(int64_t floats) {
  const int64_t stride = round_up(floats, 32) + 32;  // apart by more than a kernel reads ahead
  // Scratch that outgrows the caches gains nothing from a place of its own.
  constexpr int64_t kMostCachedFloats = 1 << 18;
  const bool is_cached = stride <= kMostCachedFloats;
  Buffer& buffer = own(scratch(is_cached ? stride : stride * target_.threads));
  if (is_cached) buffer.home = Buffer::Home::thread;
  buffer.thread_stride = stride;
  return {&buffer};
}

const Buffer* NodeLowering::pack_weights(int64_t bytes,
                                         const std::function<void(const Buffer*)>& add_stage_for) {
  const bool lasts = in(1)->is_constant;
  const Buffer* packed =
      lasts ? &program_.buffers.emplace_back(Buffer{Buffer::Home::executable, {bytes}})
            : scratch_bytes(bytes);
  if (lasts) std::swap(program_.stages, program_.packing_stages);
  add_stage_for(packed);
  touches_only({in(1)}, scratch_so_far());
  if (lasts) std::swap(program_.stages, program_.packing_stages);
  return packed;
}

void NodeLowering::name_kernel(std::string_view name) { program_.timings[index_].kernel = name; }

std::vector<const Buffer*> NodeLowering::scratch_so_far() const {
  std::vector<const Buffer*> scratch;
  for (size_t i = first_scratch_; i < program_.buffers.size(); ++i)
    scratch.push_back(&program_.buffers[i]);
  return scratch;
}

void NodeLowering::add_stage(int64_t tasks, Work work, std::function<void(const Task&)> run) {
  Stage stage{index_, tasks, std::move(run), work.nanoseconds};
  stage.reads = also_read_;
  stage.writes = scratch_so_far();
  append(stage.writes, also_written_);
  for (size_t i = 0; i < input_count(); ++i) {
    const bool changes = changes_variables(node_.op) && in(i)->home == Buffer::Home::state;
    (changes ? stage.writes : stage.reads).push_back(in(i));
  }
  for (size_t i = 0; i < output_count(); ++i) stage.writes.push_back(out(i));
  program_.stages.push_back(std::move(stage));
}

void NodeLowering::touches_only(std::vector<const Buffer*> reads,
                                std::vector<const Buffer*> writes) {
  std::erase(reads, nullptr);
  std::erase(writes, nullptr);
  program_.stages.back().reads = std::move(reads);
  program_.stages.back().writes = std::move(writes);
}

void NodeLowering::prepare_library(std::function<void()> prepare) {
  // As measured: the library's code that gets paged in, and what it generates for each call.
  count_table_bytes(program_.preparations.empty() ? 12 << 20 : 32 << 10);
  program_.preparations.push_back(std::move(prepare));
}

void NodeLowering::add_exchange_stage(const std::function<void(Group&)>& run) {
  add_stage(1, {}, [run](const Task& task) {
    if (task.step.group != nullptr) run(*task.step.group);
  });
  program_.stages.back().is_exchange = true;
}

Blocks NodeLowering::item_blocks(int64_t count, int64_t item_size) const {
  constexpr int64_t kSmallestTask = 8192;
  return Blocks::split(count, std::min(wanted_tasks(), count * item_size / kSmallestTask),
                       ceil_div(kLineFloats, item_size));
}

}  // namespace enginebench::cpu
