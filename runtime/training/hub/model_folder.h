#pragma once

#include <filesystem>

#include "models/recipe.h"
#include "runtime/training/hub/config_file.h"

// A model as a hub's client leaves it, in the form of timm or of transformers.
namespace enginebench {

inline constexpr const char* kHubConfig = "config.json";
inline constexpr const char* kHubPreprocessor = "preprocessor_config.json";
inline constexpr const char* kHubWeights = "model.safetensors";

bool is_model_folder(const std::filesystem::path& path);

// With its preprocessing and the names of its classes. Throws for what is not supported.
ModelSpec read_model_folder(const std::filesystem::path& folder);
// timm saves no names with a model of ImageNet's 1,000 classes. Empty for any other model.
std::vector<std::string> presumed_class_names(const Model& model);
// Throws if they are missing.
std::filesystem::path weights_in_folder(const std::filesystem::path& folder);

// The network alone, called timm/ARCHITECTURE or transformers/TYPE.
ModelSpec model_of_config(const ConfigFile& config, const ZooOptions& options);

// Writes a folder that timm or transformers loads. Throws if one of its files is there already.
// Returns the line of Python that loads it.
std::string write_model_folder(const ModelSpec& spec, const ReadVariable& weights,
                               const std::filesystem::path& folder);

// Whether that tensor is part of a head that transformers adds to, or drops from, a saved model.
bool is_in_optional_head(const std::string& tensor);

}  // namespace enginebench
