#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/graph/tensor_type.h"
#include "core/graph/window.h"

namespace enginebench {

// Builds a TensorFlow Lite model of float tensors, with one input and one signature.
class TfliteWriter {
 public:
  using TensorId = int32_t;
  struct Named {
    std::string name;
    TensorId tensor;
  };

  TfliteWriter();
  ~TfliteWriter();

  // Its first axis, the batch, is 1 and can be resized.
  TensorId activation(const std::string& name, const Shape& shape);
  TensorId constant(const std::string& name, const Shape& shape, std::span<const float> values);

  // Unpadded, with weights [out, height, width, in].
  void conv(const std::vector<TensorId>& x_weights_bias, const Window& window, bool relu,
            TensorId y);
  void dense(const std::vector<TensorId>& x_weights_bias, bool relu, TensorId y);
  // `trailing` has all axes but the batch.
  void reshape(TensorId x, const Shape& trailing, TensorId y);
  void transpose(TensorId x, const std::vector<int64_t>& order, TensorId y);
  // Along the last axis.
  void concat(const std::vector<TensorId>& parts, TensorId y);
  void tanh(TensorId x, TensorId y);
  void sigmoid(TensorId x, TensorId y);
  void softmax(TensorId x, TensorId y);

  // `recipe` becomes metadata, which runtimes pass over.
  std::string finish(const Named& input, const std::vector<Named>& outputs,
                     const std::string& recipe);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

bool is_tflite(const std::filesystem::path& path);

}  // namespace enginebench
