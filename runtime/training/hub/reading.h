#pragma once

#include <filesystem>

#include "models/preprocessing.h"
#include "runtime/training/hub/config_file.h"

// What the configs of timm and transformers say of photos and classes.
namespace enginebench {

ConfigFile read_config_file(const std::filesystem::path& path);

// The scaling has an entry for each channel already.
void read_timm_preprocessing(const ConfigFile& config, Preprocessing& preprocessing);
// These two read a preprocessor_config.json, with the defaults of ViTImageProcessor.
void read_processor_scaling(const ConfigFile& config, std::vector<Scaling>& channels);
Interpolation interpolation_of_processor(const ConfigFile& config);

// Empty unless each class has a name that says more than its number.
std::vector<std::string> class_names_in(const ConfigFile& config, int64_t classes);

}  // namespace enginebench
