#pragma once

#include <map>

#include "models/recipe.h"

namespace enginebench::python {

// By the variables' names, in the order of their shapes.
using Weights = std::map<std::string, std::vector<float>>;

// A PyTorch module has only weights. So this moves the scaling of a table's columns into the first
// layer, and that of the labels into the last. Throws if those layers cannot take it.
void fold_scaling(const ModelSpec& spec, Weights& weights);

}  // namespace enginebench::python
