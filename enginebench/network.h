#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "enginebench/error.h"

namespace enginebench {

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

  // The shape is that of one example: {values}, or {height, width, channels}.
  Network(const std::string& name, const std::vector<int64_t>& input_shape);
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
  Value batch_norm(const std::string& name, Value x, float decay = 0.9F, float epsilon = 1e-5F);
  Value relu(Value x);
  Value tanh(Value x);
  Value dropout(Value x, float rate);
  Value max_pool(Value x, int64_t size, int64_t stride, Padding padding = Padding::valid);
  Value average_pool(Value x, int64_t size, int64_t stride, Padding padding = Padding::valid);
  // Over height and width.
  Value global_mean(Value x);
  Value add(Value a, Value b);
  // Along the last axis.
  Value concat(const std::vector<Value>& parts);

  // One of these names the output and its loss: softmax with cross-entropy, or mean squared error.
  void classify(Value logits);
  void regress(Value values);

 private:
  friend class Dataset;
  friend class Trainer;
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace enginebench
