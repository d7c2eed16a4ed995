#pragma once

#include <string_view>

#include "models/recipe.h"

namespace enginebench {

std::vector<std::string_view> model_names();

bool is_in_zoo(std::string_view name);

// Models of one kind share this.
struct ModelUse {
  std::string_view purpose;
  std::string_view data;
};
const ModelUse& use_of(std::string_view name);

// Throws for an option that the model, which was built with them, had no use for.
void require_options_used(const ZooOptions& wanted, const Model& model);

// Throws if the name is unknown, or an option does not suit the model.
ModelSpec make_model(std::string_view name, const ZooOptions& options = {});

}  // namespace enginebench
