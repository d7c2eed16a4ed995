#pragma once

#include <filesystem>

#include "models/recipe.h"
#include "runtime/formats/weights_file.h"

namespace enginebench {

// A Donkey Car's .tflite file, as the weights of donkey_linear or donkey_categorical.
class TflitePilot final : public WeightsFile {
 public:
  // Throws if it holds another network.
  explicit TflitePilot(const std::filesystem::path& path);

  const ModelSpec& spec() const { return spec_; }
  // Only our own files do. Any other gets no mask, and the usual range of the throttle.
  bool holds_its_masks() const { return holds_its_masks_; }
  std::vector<float> read(const std::string& name) const override { return values_.at(name); }

 private:
  ModelSpec spec_;
  bool holds_its_masks_ = false;
  std::map<std::string, std::vector<float>> values_;
};

}  // namespace enginebench
