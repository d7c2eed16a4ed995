#pragma once

#include "models/recipe.h"

namespace enginebench::cli {

// A sentence for each way in which the export of an imported model differs from its first file.
std::vector<std::string> differences_from_original(const ModelSpec& spec);

}  // namespace enginebench::cli
