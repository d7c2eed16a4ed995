#include "tests/support/onnx_models.h"

namespace enginebench::test {
namespace {

constexpr int64_t kAnySize = OnnxBuilder::kFree;

std::string gemm(OnnxBuilder& net, const std::string& x, int64_t inputs, int64_t units) {
  return net.node("Gemm",
                  {x, net.weights("fc.weight", {units, inputs}), net.weights("fc.bias", {units})},
                  {{"transB", int64_t{1}}});
}

// Of 8 channels.
std::string image_features(OnnxBuilder& net, int64_t side) {
  const std::string x = net.input("image", {kAnySize, 3, side, side});
  return net.node(
      "Relu",
      {net.node("Conv",
                {x, net.weights("conv.weight", {8, 3, 3, 3}), net.weights("conv.bias", {8})},
                {{"pads", OnnxBuilder::Integers{1, 1, 1, 1}}})});
}

OnnxBuilder ending_in(OnnxBuilder net, std::string y, const std::string& activation) {
  if (activation == "Softmax" || activation == "LogSoftmax")
    y = net.node(activation, {y}, {{"axis", int64_t{1}}});
  if (activation == "Softmax, Log")
    y = net.node("Log", {net.node("Softmax", {y}, {{"axis", int64_t{1}}})});
  if (activation == "Sigmoid") y = net.node(activation, {y});
  net.output(y, "y");
  return net;
}

}  // namespace

OnnxBuilder onnx_linear(int64_t inputs, int64_t units, const std::string& activation) {
  OnnxBuilder net;
  const std::string y = gemm(net, net.input("x", {kAnySize, inputs}), inputs, units);
  return ending_in(net, y, activation);
}

OnnxBuilder onnx_segmenter(int64_t side, int64_t classes, const std::string& activation) {
  OnnxBuilder net;
  const std::string y =
      net.node("Conv", {image_features(net, side), net.weights("out.weight", {classes, 8, 1, 1}),
                        net.weights("out.bias", {classes})});
  return ending_in(net, y, activation);
}

OnnxBuilder onnx_photo_classifier(int64_t side, int64_t classes) {
  OnnxBuilder net;
  const std::string mean = net.node("GlobalAveragePool", {image_features(net, side)});
  const std::string y = gemm(net, net.node("Flatten", {mean}), 8, classes);
  return ending_in(net, y, "");
}

OnnxBuilder onnx_token_features() {
  OnnxBuilder net;
  const std::string mask = net.input("attention_mask", {kAnySize, kAnySize}, onnx::DataType::i64);
  const std::string ids = net.input("input_ids", {kAnySize, kAnySize}, onnx::DataType::i64);
  const std::string factor =
      net.node("Unsqueeze", {net.node("Cast", {mask}, {{"to", int64_t{1}}}), net.integers({2})});
  const std::string y =
      net.node("Mul", {net.node("Gather", {net.weights("words.weight", {20, 6}), ids}), factor});
  return ending_in(net, y, "");
}

}  // namespace enginebench::test
