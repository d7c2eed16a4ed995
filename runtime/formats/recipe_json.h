#pragma once

#include "models/recipe.h"
#include "runtime/files/json.h"

namespace enginebench {

Json recipe_to_json(const Recipe& recipe);
// Throws nlohmann's exceptions or std::invalid_argument.
Recipe recipe_from_json(const Json& json);

}  // namespace enginebench
