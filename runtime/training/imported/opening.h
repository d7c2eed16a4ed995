#pragma once

#include "runtime/data/outline.h"
#include "runtime/training/imported/import_source.h"
#include "runtime/training/model_choice.h"

// From an ONNX file to a model. The file may leave its sizes to the data, so it is opened first,
// and imported once they are known.
namespace enginebench {

// In any letter case.
bool has_onnx_name(const std::filesystem::path& path);

// A stand-in, with no more than it takes to find the data: the inputs' names, and what the file
// says of its classes and preprocessing. It has no outputs.
ModelSpec open_onnx(const std::filesystem::path& path);
inline bool awaits_import(const Model& model) {
  return model.is_imported && model.output_names.empty();
}

// Imports a stand-in, or builds a checkpoint's model again if its sizes or dropout have to change.
// `data` is null if there is none.
void import_with_sizes(ModelSpec& spec, const ModelChoice& choice, const DataOutline* data,
                       const Notify& note);

}  // namespace enginebench
