#include "backends/cpu/onednn/library.h"

#include "backends/cpu/onednn/compat.h"
#include "core/error.h"

namespace enginebench {
namespace cpu::onednn {
namespace {

dnnl::cpu_isa cap_for(Isa isa) {
  switch (isa) {
    case Isa::sse41:
      return dnnl::cpu_isa::sse41;
    case Isa::avx:
      return dnnl::cpu_isa::avx;
    case Isa::avx2:
      return dnnl::cpu_isa::avx2;
    case Isa::avx512_bf16:
      return dnnl::cpu_isa::avx512_core_bf16;
    case Isa::amx:
      return dnnl::cpu_isa::avx512_core_amx;
    default:
      throw unavailable("oneDNN cannot be capped to {}", name_of(isa));
  }
}

struct Library {
  explicit Library(Isa capped_to) : isa(capped_to) {
    if (dnnl::set_max_cpu_isa(cap_for(isa)) != dnnl::status::success) {
      throw unavailable("this oneDNN refuses a cap of {}; use --conv_kernels=direct", name_of(isa));
    }
    engine = dnnl::engine(dnnl::engine::kind::cpu, 0);
  }

  Isa isa;
  dnnl::engine engine;
};

void add_call_stage(NodeLowering& node, int64_t tasks, Work work,
                    const dnnl::primitive_desc_base& descriptor,
                    const std::vector<Argument>& arguments) {
  const auto calls = prepare_calls(node, tasks, descriptor, arguments);
  node.add_stage(tasks, work, [=](const Task& task) {
    std::array<const void*, 4> places{};
    for (size_t i = 0; i < arguments.size(); ++i)
      places.at(i) = arguments[i].buffer->data + task.index * arguments[i].task_stride;
    (*calls)[task.index](std::span(places).first(arguments.size()), task);
  });
}

}  // namespace

const dnnl::engine& engine_for(const Target& target) {
  // In fp32 the three sets of AVX-512 have the same kernels, so a later run in bf16 can have AMX.
  const bool is_avx512 = target.isa == Isa::avx512 || has_bf16_products(target.isa);
  const Isa isa = is_avx512 && target.precision == Precision::fp32 ? Isa::amx : target.isa;
  static const Library library(isa);
  if (library.isa != isa) {
    throw unavailable("oneDNN is capped to {} for the life of this process, so it cannot use {}",
                      name_of(library.isa), name_of(isa));
  }
  return library.engine;
}

dnnl::primitive_attr plain_attributes() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  keep_full_precision(attributes);
  return attributes;
}

bool is_fallback(const dnnl::primitive_desc& descriptor) {
  const std::string_view name = descriptor.impl_info_str();
  return name.starts_with("ref") || name.find("gemm:") != std::string_view::npos;
}

Call::Call(const dnnl::engine& engine, const dnnl::primitive_desc_base& descriptor,
           const std::vector<Argument>& arguments, ThreadScratch scratch)
    : primitive_(descriptor.get()), stream_(engine), scratch_(scratch) {
  const auto add = [&](int name, const dnnl::memory::desc& layout) {
    arguments_.push_back({name, memories_.emplace_back(layout, engine, nullptr).get()});
  };
  for (const Argument& argument : arguments) add(argument.name, argument.layout);
  if (scratch.buffer != nullptr) add(DNNL_ARG_SCRATCHPAD, descriptor.scratchpad_desc());
}

void Call::operator()(std::span<const void* const> places, const Task& task) {
  for (size_t i = 0; i < places.size(); ++i)
    memories_[i].set_data_handle(const_cast<void*>(places[i]));
  if (scratch_.buffer != nullptr) memories_.back().set_data_handle(scratch_.of(task));
  const dnnl_status_t status = dnnl_primitive_execute(
      primitive_.get(), stream_.get(), static_cast<int>(arguments_.size()), arguments_.data());
  if (status != dnnl_success) {
    throw unavailable(
        "oneDNN failed with status {}; try --conv_kernels=direct, and an --isa below amx",
        static_cast<int>(status));
  }
  stream_.wait();
}

std::shared_ptr<std::vector<Call>> prepare_calls(NodeLowering& node, int64_t count,
                                                 const dnnl::primitive_desc_base& descriptor,
                                                 const std::vector<Argument>& arguments) {
  ThreadScratch scratch{};
  if (const auto bytes = static_cast<int64_t>(descriptor.scratchpad_desc().get_size()); bytes > 0) {
    scratch = count > 1 ? node.thread_scratch(ceil_div(bytes, 4))
                        : ThreadScratch{node.scratch_bytes(bytes)};
  }
  const auto calls = std::make_shared<std::vector<Call>>();
  node.prepare_library([=, &engine = engine_for(node.target())] {
    calls->reserve(count);
    for (int64_t i = 0; i < count; ++i) calls->emplace_back(engine, descriptor, arguments, scratch);
  });
  return calls;
}

void add_primitive_stage(NodeLowering& node, int64_t tasks, const dnnl::primitive_desc& descriptor,
                         const std::vector<Argument>& arguments) {
  node.name_kernel(fmt::format("onednn:{}", descriptor.impl_info_str()));
  add_call_stage(node, tasks, node.product_work(), descriptor, arguments);
}

// Each task takes some output channels, if both layouts can be cut there.
void add_reorder_stage(NodeLowering& node, const dnnl::memory::desc& from_layout,
                       const Buffer* from, const dnnl::memory::desc& to_layout, const Buffer* to) {
  const int64_t outputs = dims_of(from_layout)[0];
  const auto part_of = [](const dnnl::memory::desc& layout, int64_t first, int64_t count) {
    dnnl::memory::dims part = dims_of(layout);
    part[0] = count;
    return layout.submemory_desc(part, {first, 0, 0, 0});
  };
  int64_t step = outputs;
  for (const int64_t count : {48, 64}) {
    if (node.target().threads == 1 || outputs <= count || outputs % count != 0) continue;
    try {
      part_of(from_layout, count, count);
      part_of(to_layout, count, count);
      step = count;
    } catch (const dnnl::error&) {
      continue;  // that would cut through a block of channels
    }
  }
  const int64_t tasks = outputs / step;
  const auto argument = [&](int name, const dnnl::memory::desc& layout, const Buffer* buffer) {
    if (tasks == 1) return Argument{name, layout, buffer};
    return Argument{name, part_of(layout, 0, step), buffer,
                    offset_bytes_of(part_of(layout, step, step))};
  };
  const std::vector arguments{argument(DNNL_ARG_FROM, from_layout, from),
                              argument(DNNL_ARG_TO, to_layout, to)};
  const dnnl::engine& engine = engine_for(node.target());
  add_call_stage(node, tasks, Work::elements(static_cast<int64_t>(from_layout.get_size() / 4)),
                 dnnl::reorder::primitive_desc(engine, arguments[0].layout, engine,
                                               arguments[1].layout, plain_attributes()),
                 arguments);
}

}  // namespace cpu::onednn

bool is_onednn_too_old() {
  return std::pair(dnnl::version()->major, dnnl::version()->minor) < std::pair(2, 6);
}

bool can_use_onednn(Isa isa) { return can_cap_onednn(isa) && !is_onednn_too_old(); }

std::string onednn_version() {
  const dnnl_version_t* version = dnnl::version();
  return fmt::format("{}.{}.{}", version->major, version->minor, version->patch);
}

}  // namespace enginebench
