#pragma once

#include "models/model.h"
#include "runtime/onnx/weights.h"

namespace enginebench::onnx::importer {

// What an export for inference has done to a model, so that it trains unlike the original.
std::vector<std::string> export_faults(const Document& document, const Weights& weights,
                                       const Model& model);

}  // namespace enginebench::onnx::importer
