#pragma once

#include "core/backend.h"

namespace enginebench {

// Merges nearby elementwise nodes whose results have one shape into chains.
void fuse_chains(Graph& graph, const Backend& backend);

// An elementwise node as a chain of one link, so that a backend needs only the one kernel.
op::Chain as_chain(const op::Elementwise& op, DType type);

}  // namespace enginebench
