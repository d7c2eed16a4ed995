#pragma once

#include "runtime/onnx/tensors/builder.h"

// An ONNX file does not say which of its tensors train. docs/onnx.md has the rules that decide it.
namespace enginebench::onnx::importer {

// By the names of their values.
using Weights = std::map<std::string, Weight>;

Weights find_weights(const Document& document);

// What PyTorch's exporter has recorded: for each tensor of the module, whether it is a parameter.
std::map<std::string, bool> recorded_kinds(const Document& document);

// Whether it is small, and all of one value, as an untrained bias or scale is.
bool is_untrained(const TensorProto& tensor);

}  // namespace enginebench::onnx::importer
