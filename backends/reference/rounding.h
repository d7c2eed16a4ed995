#pragma once

#include "core/graph/graph.h"
#include "core/precision.h"

// Where a precision rounds, as the oracle for devices that compute in it.
namespace enginebench::reference {

bool rounds_input(Precision precision, const Graph& graph, const Node& node, size_t input);
bool rounds_output(Precision precision, const Graph& graph, const Node& node, size_t output);

}  // namespace enginebench::reference
