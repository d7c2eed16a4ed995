#pragma once

#include <filesystem>

#include "core/error.h"
#include "models/recipe.h"

// An ONNX file does not say how its photos are prepared, or what its classes are called. A hub's
// client leaves that in JSON files beside it, or one folder up.
namespace enginebench {

struct PhotoSettings {
  std::string origin;  // the file's name
  std::optional<Resizing> resizing = {};
  std::vector<Scaling> channel_scaling = {};
  std::optional<ImageSize> size = {};
};

// These two pass over a file that is about something else, and warn of one that cannot be read.
std::optional<PhotoSettings> photo_settings_beside(const std::filesystem::path& model,
                                                   int64_t channels, const Notify& note);
std::vector<std::string> class_names_beside(const std::filesystem::path& model, const Notify& note);

// The files that they may read.
std::vector<std::filesystem::path> configs_beside(const std::filesystem::path& model);

}  // namespace enginebench
