#pragma once

#include "core/graph/graph.h"
#include "runtime/formats/safetensors.h"

// Where, and in which order, files of weights hold a model's variables.
namespace enginebench {

// As a checkpoint may hold it: short, printable, and none that it keeps for itself.
std::string plain_name(std::string_view name);

// The file's name for that tensor. It may have an older ending, lack the prefix of its model, or
// have that of one of PyTorch's wrappers.
std::optional<std::string> stored_name(const WeightsFile& file, const std::string& name);

Shape stored_shape(const Variable& variable);
std::vector<float> to_stored_order(const Variable& variable, std::vector<float> values);
std::vector<float> from_stored_order(const Variable& variable, std::vector<float> values);

}  // namespace enginebench
