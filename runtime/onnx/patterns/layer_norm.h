#pragma once

#include "runtime/onnx/tensors/tensor.h"

namespace enginebench::onnx::importer {

// The engine's layer norm over those axes. A scale and a shift that follow become part of it.
Tensor layer_norm(const Tensor& x, const Axes& axes, double epsilon);
// The same from means, which transposes nothing. It becomes a layer norm where that is free.
Tensor standardize(const Tensor& x, const Axes& axes, double epsilon);

// The result of that binary function, if it completes or extends a layer norm.
std::optional<Tensor> recognise_layer_norm(std::string_view function, const Tensor& a,
                                           const Tensor& b);

}  // namespace enginebench::onnx::importer
