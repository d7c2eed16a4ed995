#pragma once

#include "runtime/onnx/tensors/tensor.h"

namespace enginebench::onnx::importer {

// The product of those two as one attention, if the first is a softmax of scaled and masked
// products of queries and keys. With any other mask than a causal one or one of keys, such as a
// learnt bias, the pieces stay as they are.
std::optional<Tensor> recognise_attention(const Tensor& probabilities, const Tensor& values);

}  // namespace enginebench::onnx::importer
