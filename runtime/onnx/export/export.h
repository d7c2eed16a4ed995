#pragma once

#include "core/error.h"
#include "models/recipe.h"
#include "runtime/formats/onnx/document.h"

// Turns a model into an ONNX file for any batch size. docs/onnx.md says what that holds.
namespace enginebench::onnx {

inline constexpr int64_t kExportOpset = 17;

// Whether the file takes that input, an image, as [batch, channels, height, width].
bool is_exported_channels_first(const Model& model, size_t input);

// Its initializers call `weights` when they are read.
Document to_document(const ModelSpec& spec, const ReadVariable& weights);

// Returns the bytes written. A different file that it replaces is kept beside it.
int64_t export_onnx(const ModelSpec& spec, const ReadVariable& weights,
                    const std::filesystem::path& path, const Notify& note);

}  // namespace enginebench::onnx
