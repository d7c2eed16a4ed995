#pragma once

#include "core/backend.h"

namespace enginebench {

// Merges nearby elementwise nodes whose results have one shape into chains.
void fuse_chains(Graph& graph, const Backend& backend);

// All of a node's inputs, or for a chain those that this output comes from.
std::vector<Value> inputs_for_output(const Node& node, size_t output);

// An elementwise node as a chain of one link, so that a backend needs only the one kernel.
op::Chain as_chain(const op::Elementwise& op, DType type);

}  // namespace enginebench
