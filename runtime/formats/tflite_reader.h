#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/graph/tensor_type.h"
#include "runtime/formats/tflite_schema.h"

namespace enginebench::tflite {

// The main graph of a TensorFlow Lite file. Every index in it is that of a tensor, or -1.
struct Document {
  struct Tensor {
    Shape shape;
    bool is_float = false;
    size_t offset = 0;  // of a constant's values in `bytes`
    size_t size = 0;
  };
  struct Operation {
    Operator code;
    std::vector<int32_t> inputs;
    std::vector<int32_t> outputs;
    uint8_t activation = kNoActivation;
    // Of a convolution that is unpadded, not dilated, and has the same stride along both axes.
    std::optional<int32_t> plain_stride = {};
  };

  // Empty unless the tensor is a constant of 32-bit floats.
  std::vector<float> values_of(const Tensor& tensor) const;

  std::string bytes;
  std::vector<Tensor> tensors;
  std::vector<Operation> operations;
  std::vector<int32_t> inputs;
  // In the order of their names in the file's signature, as a runtime lists them.
  std::vector<int32_t> outputs;
  std::string recipe;  // empty unless we wrote the file
};

// Throws if the file is damaged.
Document read_document(const std::filesystem::path& path);

}  // namespace enginebench::tflite
