#pragma once

#include <map>

#include "core/graph/layers.h"
#include "models/recipe.h"

// What the models of tf_cnn_benchmarks share.
namespace enginebench::imagenet {

enum class Pad {
  valid,
  same,    // TensorFlow's: the least that gives ceil(size / stride), with any odd cell at the end
  resnet,  // the kernel's size less one, whatever the input's
};

struct Kernel {
  Kernel(int64_t side) : height(side), width(side) {}  // implicit, so that 3 means 3x3
  Kernel(int64_t rows, int64_t columns) : height(rows), width(columns) {}

  int64_t height;
  int64_t width;
};

// TensorFlow's default, which tf_cnn_benchmarks leaves in Inception and in parts of ResNet v2.
inline constexpr BatchNormSettings kDefaultNorm{0.999F, 1e-3F, false};

// Adds layers with the initialisers of tf_cnn_benchmarks, named conv_1, bn_1, dense_1 and so on in
// the order of the calls. Checkpoints hold those names, so that order must not change.
class Builder {
 public:
  Builder(Graph& graph, float dropout_rate) : graph_(graph), dropout_rate_(dropout_rate) {}

  // With a bias and ReLU.
  Value conv(Value x, Kernel kernel, int64_t filters, int64_t stride = 1, Pad pad = Pad::same);
  Value plain_conv(Value x, Kernel kernel, int64_t filters, int64_t stride, Pad pad);
  Value dense(Value x, int64_t units, Activation activation = Activation::relu);
  Value batch_norm(Value x, const BatchNormSettings& settings);
  Value max_pool(Value x, int64_t side, int64_t stride, Pad pad = Pad::valid);
  Value average_pool(Value x, int64_t side, int64_t stride, Pad pad);
  Value global_mean(Value x);
  Value concat(const std::vector<Value>& parts);
  // These belong to the last layer.
  Value relu(Value x);
  Value add(Value a, Value b);
  Value dropout(Value x);

 private:
  const std::string& next_name(const std::string& kind);
  Window window(Value x, Kernel kernel, int64_t stride, Pad pad) const;
  Initializer conv_initializer(Value x, Kernel kernel) const;

  Graph& graph_;

  float dropout_rate_;
  std::map<std::string, int> counts_;
  std::string name_;
};

struct Outline {
  int64_t image_side;
  int64_t batch_size;
  bool has_dropout = false;
};

// A model of those layers and a last dense one, by default of 1001 classes.
ModelSpec classifier(const Outline& outline, const ZooOptions& options,
                     const std::function<Value(Builder& net, Value x)>& layers);

}  // namespace enginebench::imagenet
