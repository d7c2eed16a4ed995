#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "models/recipe.h"

// A Python Model keeps its weights in a checkpoint of its own. These work on that file.
namespace enginebench::python {

// Throws unless the file holds a whole model.
ModelSpec spec_in(const std::filesystem::path& checkpoint);

// The parameters and statistics, as a PyTorch module has them. A scaling of the labels is folded
// into the last layer, so that the module predicts in the labels' own units.
using Tensors = std::map<std::string, std::pair<std::vector<float>, Shape>>;
Tensors tensors_in(const std::filesystem::path& checkpoint);

// Whole or not at all. Returns the name under which it has kept the file that was there.
std::optional<std::filesystem::path> copy_checkpoint(const std::filesystem::path& from,
                                                     const std::filesystem::path& to,
                                                     bool keeps_present_file);

}  // namespace enginebench::python
