#include "backends/cpu/onednn/library.h"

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
    case Isa::avx512:
      return dnnl::cpu_isa::avx512_core;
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

// Goes through the C interface, since the C++ one builds a map of the arguments at every call.
class Call {
 public:
  Call(const dnnl::engine& engine, const dnnl::primitive_desc_base& descriptor,
       const std::vector<Argument>& arguments)
      : primitive_(descriptor.get()), stream_(engine) {
    for (const Argument& argument : arguments) {
      memories_.emplace_back(argument.layout, engine, nullptr);
      buffers_.push_back(argument.buffer);
      arguments_.push_back({argument.name, memories_.back().get()});
    }
  }

  void operator()(const Task& /*task*/) {
    for (size_t i = 0; i < memories_.size(); ++i) memories_[i].set_data_handle(buffers_[i]->data);
    const dnnl_status_t status = dnnl_primitive_execute(
        primitive_.get(), stream_.get(), static_cast<int>(arguments_.size()), arguments_.data());
    if (status != dnnl_success) {
      throw unavailable("oneDNN failed with status {}; try --conv_kernels=direct",
                        static_cast<int>(status));
    }
    stream_.wait();
  }

 private:
  dnnl::primitive primitive_;
  dnnl::stream stream_;
  std::vector<dnnl::memory> memories_;
  std::vector<const Buffer*> buffers_;
  std::vector<dnnl_exec_arg_t> arguments_;
};

void add_call(NodeLowering& node, const dnnl::primitive_desc_base& descriptor,
              std::vector<Argument> arguments) {
  const dnnl::memory::desc scratch = descriptor.scratchpad_desc();
  if (const auto bytes = static_cast<int64_t>(scratch.get_size()); bytes > 0) {
    arguments.push_back({DNNL_ARG_SCRATCHPAD, scratch, node.scratch_bytes(bytes)});
  }
  const auto call = std::make_shared<std::optional<Call>>();
  node.add_library_stage(
      [=, &engine = engine_for(node.target())] { call->emplace(engine, descriptor, arguments); },
      [call](const Task& task) { (**call)(task); });
}

}  // namespace

const dnnl::engine& engine_for(const Target& target) {
  static const Library library(target.isa);
  if (library.isa != target.isa) {
    throw unavailable("oneDNN is capped to {} for the life of this process, so it cannot use {}",
                      name_of(library.isa), name_of(target.isa));
  }
  return library.engine;
}

dnnl::primitive_attr plain_attributes() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  attributes.set_fpmath_mode(dnnl::fpmath_mode::strict);
  return attributes;
}

void add_primitive_stage(NodeLowering& node, const dnnl::primitive_desc& descriptor,
                         std::vector<Argument> arguments) {
  node.name_kernel(fmt::format("onednn:{}", descriptor.impl_info_str()));
  add_call(node, descriptor, std::move(arguments));
}

void add_reorder_stage(NodeLowering& node, const dnnl::memory::desc& from_layout,
                       const Buffer* from, const dnnl::memory::desc& to_layout, const Buffer* to) {
  const dnnl::engine& engine = engine_for(node.target());
  add_call(
      node,
      dnnl::reorder::primitive_desc(engine, from_layout, engine, to_layout, plain_attributes()),
      {{DNNL_ARG_FROM, from_layout, from}, {DNNL_ARG_TO, to_layout, to}});
}

}  // namespace cpu::onednn

std::string onednn_version() {
  const dnnl_version_t* version = dnnl::version();
  return fmt::format("{}.{}.{}", version->major, version->minor, version->patch);
}

}  // namespace enginebench
