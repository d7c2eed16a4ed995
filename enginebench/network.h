#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "enginebench/error.h"

namespace enginebench {

// Each means what the command's flag of that name means.
struct OnnxOptions {
  // Of one example, in the file's order, by the name of an input that has free sizes.
  std::map<std::string, std::vector<int64_t>> input_shapes = {};
  // cross_entropy, binary_cross_entropy or squared_error. Without one, a network can only predict,
  // unless enginebench has exported it.
  std::string loss = {};
  std::optional<float> dropout = {};
};

// Describes a network, layer by layer. A layer that does not fit its input throws an Error at once.
// A layer's name is that of its tensors in a checkpoint, as in NAME.weight and NAME.bias.
class Network {
 public:
  // The output of a layer.
  class Value {
    friend class Network;
    Value(size_t index, uint64_t layer) : index_(index), layer_(layer) {}
    size_t index_;
    uint64_t layer_;
  };
  // `same` pads as Keras does, so that a stride of 1 keeps the size.
  enum class Padding { valid, same };
  struct Convolution {
    int64_t size = 1;
    int64_t stride = 1;
    Padding padding = Padding::valid;
    int64_t groups = 1;  // as many as the input has channels makes it depthwise
    int64_t dilation = 1;
    bool bias = true;
  };
  struct Attention {
    int64_t heads = 1;
    bool causal = false;  // a token sees no later one
    float dropout = 0;
  };

  // The shape is that of one example: {values}, or {height, width, channels}.
  Network(const std::string& name, const std::vector<int64_t>& input_shape);
  // Its input is the ids of that many tokens, which only `embedding` takes.
  static Network of_tokens(const std::string& name, int64_t tokens);
  // The finished network of a checkpoint, or of a folder of timm or transformers, without its
  // weights. An ONNX file is read as by from_onnx.
  static Network load(const std::filesystem::path& checkpoint);
  // The finished network of an ONNX file. A Trainer or Predictor starts from the file's weights.
  static Network from_onnx(const std::filesystem::path& file, const OnnxOptions& options = {});
  Network(const Network& other);
  Network& operator=(const Network& other);
  ~Network();

  Value input() const;
  // Of one example.
  std::vector<int64_t> shape(Value x) const;

  // It flattens its input.
  Value dense(const std::string& name, Value x, int64_t units);
  Value conv2d(const std::string& name, Value x, int64_t filters, int64_t size, int64_t stride = 1,
               Padding padding = Padding::valid);
  Value conv2d(const std::string& name, Value x, int64_t filters, const Convolution& settings);
  // A dense layer on the last axis alone, as for {tokens, width}.
  Value linear(const std::string& name, Value x, int64_t units);
  // A row of weights for each id, as {tokens, width}.
  Value embedding(const std::string& name, Value ids, int64_t vocabulary, int64_t width);
  // Over the last axis.
  Value layer_norm(const std::string& name, Value x, float epsilon = 1e-5F);
  // Scaled dot-product attention. Each value is {tokens, width}.
  Value attention(Value queries, Value keys, Value values, const Attention& settings);
  // {..., m, k} times {..., k, n}.
  Value matmul(Value a, Value b);
  Value reshape(Value x, const std::vector<int64_t>& shape);
  // For each axis of the result, `order` has that of x.
  Value transpose(Value x, const std::vector<int64_t>& order);
  Value batch_norm(const std::string& name, Value x, float decay = 0.9F, float epsilon = 1e-5F);
  Value relu(Value x);
  Value tanh(Value x);
  // Any function of one value: relu, relu6, leaky_relu, elu, tanh, sigmoid, silu (swish), gelu,
  // gelu_tanh, hard_sigmoid, hard_swish, softplus, exp, log, sqrt, abs, erf, sin, cos, floor, scale
  // or shift. `constant` is the slope of leaky_relu below zero (by default 0.01), the alpha of elu
  // (by default 1), the factor of scale, or what shift adds.
  Value apply(const std::string& function, Value x, std::optional<float> constant = {});
  Value dropout(Value x, float rate);
  // Stochastic depth: dropout of whole examples, for a branch beside a shortcut.
  Value drop_path(Value x, float rate);
  Value max_pool(Value x, int64_t size, int64_t stride, Padding padding = Padding::valid);
  Value average_pool(Value x, int64_t size, int64_t stride, Padding padding = Padding::valid);
  // Over height and width.
  Value global_mean(Value x);
  // These four repeat an axis of size 1 to fit the other value, which must have as many axes. A
  // constant or a parameter may have fewer, and is then aligned with the last.
  Value add(Value a, Value b);
  Value subtract(Value a, Value b);
  Value multiply(Value a, Value b);
  Value divide(Value a, Value b);
  Value constant(float value);
  // Values that are trained, and are the same for every example. The name is that of the tensor.
  Value parameter(const std::string& name, const std::vector<int64_t>& shape, float initial);
  // Along the last axis.
  Value concat(const std::vector<Value>& parts);

  // Training leaves that layer's weights, and a batch norm's statistics, as they are. A Trainer
  // copies its network, so call this before making one.
  void freeze(const std::string& layer);
  // `layer` uses the weights of `owner` from now on, and has none of its own.
  void share_weights(const std::string& layer, const std::string& owner);

  // One of these names the output and its loss: softmax with cross-entropy, or mean squared error.
  // Logits of {tokens, classes} classify each token.
  void classify(Value logits);
  // With a name for each class, in their order.
  void classify(Value logits, const std::vector<std::string>& class_names);
  void regress(Value values);
  // Gives a finished classifier a new last layer for these classes, which load_weights leaves
  // alone unless the file was saved with the same classes.
  void replace_classes(const std::vector<std::string>& class_names);

  // One for each class, or empty for a class that has none. No names at all give an empty list.
  std::vector<std::string> class_names() const;

  struct Signature {
    std::string name;
    std::vector<int64_t> shape;  // of one example, as a Dataset takes it or `predict` gives it
    bool holds_integers = false;
  };
  std::vector<Signature> inputs() const;
  std::vector<Signature> outputs() const;

 private:
  friend class Dataset;
  friend class Predictor;
  friend class Trainer;
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace enginebench
