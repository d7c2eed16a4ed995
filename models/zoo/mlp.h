#pragma once

#include "models/recipe.h"

namespace enginebench {

ModelSpec mnist_mlp(const ZooOptions& options);
ModelSpec boston_mlp(const ZooOptions& options);

}  // namespace enginebench
