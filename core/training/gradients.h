#pragma once

#include <vector>

#include "core/graph/graph.h"

namespace enginebench {

// Appends the nodes that compute the gradient of `y` for each of `sources`, and returns those
// gradients. `dy` is the gradient that arrives at y: 1 for a loss, or a loss scale.
std::vector<Value> add_gradients(Graph& graph, Value y, Value dy,
                                 const std::vector<Value>& sources);

}  // namespace enginebench
