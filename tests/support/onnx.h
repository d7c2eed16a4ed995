#pragma once

#include "runtime/formats/onnx/document.h"

namespace enginebench::test {

// Builds an ONNX graph. Each method that makes a value returns its name.
class OnnxBuilder {
 public:
  using Attributes = std::map<std::string, onnx::AttributeValue>;
  using Integers = std::vector<int64_t>;
  static constexpr int64_t kFree = -1;

  explicit OnnxBuilder(int64_t opset = 18);

  // The shape has the batch too. A free first size is called batch, and another one NAME_AXIS.
  std::string input(const std::string& name, const Shape& shape,
                    onnx::DataType type = onnx::DataType::f32);
  // An initializer with values from `low` to `high`, which depend only on its name.
  std::string weights(const std::string& name, const Shape& shape, float low = -0.5F,
                      float high = 0.5F);
  std::string initializer(onnx::TensorProto tensor);

  // These add Constant nodes.
  std::string constant(onnx::TensorProto tensor);
  std::string floats(const Shape& shape, std::vector<float> values);
  std::string scalar(float value) { return floats({}, {value}); }
  std::string integers(const Integers& values);
  std::string integer(int64_t value);

  std::string node(const std::string& op_type, std::vector<std::string> inputs,
                   Attributes attributes = {});
  std::vector<std::string> node_with_outputs(int count, const std::string& op_type,
                                             std::vector<std::string> inputs,
                                             Attributes attributes = {});

  // With a name, the value is renamed wherever it stands.
  OnnxBuilder& output(const std::string& value, const std::string& name = "",
                      onnx::DataType type = onnx::DataType::f32);

  onnx::Document& document() { return document_; }
  // Returns the path.
  std::string save(const std::string& path) const;

 private:
  onnx::Document document_;
};

}  // namespace enginebench::test
