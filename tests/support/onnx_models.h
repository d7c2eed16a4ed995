#pragma once

#include "tests/support/onnx.h"

// Small networks as PyTorch would export them.
namespace enginebench::test {

// x [n, inputs] -> y [n, units] by fc.weight and fc.bias, and then by `activation` if there is one.
OnnxBuilder onnx_linear(int64_t inputs, int64_t units, const std::string& activation = "");

// image [n, 3, side, side] -> y [n, classes, side, side]. The side may be free.
OnnxBuilder onnx_segmenter(int64_t side, int64_t classes, const std::string& activation = "");

// image [n, 3, side, side] -> y [n, classes]
OnnxBuilder onnx_photo_classifier(int64_t side, int64_t classes);

// attention_mask and input_ids [n, tokens] -> y [n, tokens, 6]: embeddings of 20 ids, times the
// mask.
OnnxBuilder onnx_token_features();

}  // namespace enginebench::test
