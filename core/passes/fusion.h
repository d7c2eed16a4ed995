#pragma once

#include "core/backend.h"

namespace enginebench {

// Drops the nodes that nothing needs, and merges neighbours into the fused forms that the backend
// supports. Inputs, outputs and variables keep their places and, to rounding, their values.
Graph fuse(Graph graph, const Backend& backend);

// All that a graph goes through before that backend compiles it: element types, then fusion.
Graph optimize(Graph graph, const Backend& backend);

}  // namespace enginebench
