#pragma once

#include "models/model.h"
#include "runtime/files/json.h"

// docs/files.md describes the form. The reader throws nlohmann's exceptions, std::invalid_argument
// or an Error for anything that could not run.
namespace enginebench {

Json model_to_json(const Model& model);
Model model_from_json(const Json& json);

}  // namespace enginebench
