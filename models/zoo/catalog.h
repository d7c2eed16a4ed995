#pragma once

#include <string_view>

#include "models/model.h"

namespace enginebench {

std::vector<std::string_view> model_names();

// Throws if the name is unknown, or an option does not suit the model.
Model make_model(std::string_view name, const ModelOptions& options = {});

}  // namespace enginebench
