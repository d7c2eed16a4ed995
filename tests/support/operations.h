#pragma once

#include "models/recipe.h"

namespace enginebench::test {

// Tiny models that together have every operation and function that a model can hold.
std::vector<ModelSpec> models_with_every_operation();

// Gives the same values each time, from 0.5 to 1.5 for a statistic and from -0.5 to 0.5 otherwise.
std::vector<float> seeded_weights(const Variable& variable);

}  // namespace enginebench::test
