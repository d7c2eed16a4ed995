#pragma once

#include "models/model.h"

namespace enginebench {

// Gives the first output a layer with random weights, and records that in an imported model.
// Outputs that no longer fit are dropped. Throws if there is no layer to replace.
void change_head(Model& model, const HeadChange& change);

// For each value of the graph, whether one of those comes from it.
std::vector<bool> values_behind(const Graph& graph, const std::vector<Value>& results);

}  // namespace enginebench
