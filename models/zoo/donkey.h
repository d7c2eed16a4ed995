#pragma once

#include "models/recipe.h"

namespace enginebench {

// The two pilots of Donkey Car 5, with its layer names.
ModelSpec donkey_linear(const ZooOptions& options);
ModelSpec donkey_categorical(const ZooOptions& options);

}  // namespace enginebench
