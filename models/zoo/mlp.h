#pragma once

#include "models/recipe.h"

namespace enginebench {

ModelSpec mnist_mlp(const ZooOptions& options);
ModelSpec boston_mlp(const ZooOptions& options);
// Of any size, for tables.
ModelSpec mlp(const ZooOptions& options);

}  // namespace enginebench
