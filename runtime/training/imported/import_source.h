#pragma once

#include "runtime/formats/onnx/document.h"

namespace enginebench {

// Where an imported model has come from, so that it can be built again for other sizes.
struct ImportSource {
  std::shared_ptr<const onnx::Document> document = {};  // null if there is only a checkpoint
  std::string packed = {};  // what a checkpoint keeps of that; empty if it has no free sizes
  std::filesystem::path path = {};
  std::vector<std::string> warnings = {};
  std::string scaling_origin = {};  // of its photos, as in "as config.json says"
  bool guesses_preprocessing = false;
};

}  // namespace enginebench
