#pragma once

#include "models/recipe.h"
#include "runtime/files/json.h"
#include "tools/cli/console.h"

namespace enginebench::cli {

// Prints what has become of an ONNX file that was just imported, and returns the same as JSON.
Json show_onnx_model(const ModelSpec& spec, Console& console);

}  // namespace enginebench::cli
