#pragma once

#include "core/graph/graph.h"

namespace enginebench {

// Drops the nodes that neither reach an output nor change a variable.
void remove_unused_nodes(Graph& graph);

// Moves each update, sum or exchange up to where its gradient is ready and its variable has been
// read for the last time. The gradient is then still in the cache, and its memory is soon free.
void hoist_updates(Graph& graph);

}  // namespace enginebench
