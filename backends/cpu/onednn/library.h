#pragma once

#include <oneapi/dnnl/dnnl.hpp>

#include "backends/cpu/ops/node_lowering.h"

namespace enginebench::cpu::onednn {

// The process's engine, capped to the target's instruction set. Its primitives take their thread
// count from the OpenMpScope in which they are described, made and run.
const dnnl::engine& engine_for(const Target& target);

// Strict fp32, with scratch memory that comes from our plan.
dnnl::primitive_attr plain_attributes();

struct Argument {
  int name;  // DNNL_ARG_...
  dnnl::memory::desc layout;
  const Buffer* buffer;
};

void add_primitive_stage(NodeLowering& node, const dnnl::primitive_desc& descriptor,
                         std::vector<Argument> arguments);

void add_reorder_stage(NodeLowering& node, const dnnl::memory::desc& from_layout,
                       const Buffer* from, const dnnl::memory::desc& to_layout, const Buffer* to);

}  // namespace enginebench::cpu::onednn
