#pragma once

#include <cudnn.h>

#include <cstdint>
#include <map>
#include <vector>

#include "tests/cuda/sim/operand.h"

namespace enginebench::sim {

// A descriptor of cuDNN's graph API. Whatever its type, each element is held in 64 bits.
struct Object {
  const std::vector<int64_t>& list(cudnnBackendAttributeName_t name) const;
  int64_t number(cudnnBackendAttributeName_t name) const { return list(name).at(0); }
  const Object& part(cudnnBackendAttributeName_t name) const;
  bool is_set(cudnnBackendAttributeName_t name) const {
    return attributes.contains(name) && number(name) != 0;
  }
  // Of a variant pack.
  void* address_of(int64_t tensor) const;

  cudnnBackendDescriptorType_t type;
  std::map<cudnnBackendAttributeName_t, std::vector<int64_t>> attributes = {};
  bool finalized = false;

  // Of a configuration, its engine and its plan.
  const Object* graph = nullptr;
  size_t engine = 0;
  bool has_run = false;
};

cudaDataType element_type(int64_t cudnn_type);

// What an operation's descriptor asks for. It refuses one that cuDNN's documentation does not
// allow.
struct Convolution {
  struct Tensor {
    explicit Tensor(const Object& tensor);
    Operand at(void* address) const { return {address, type, static_cast<size_t>(n * h * w * c)}; }
    int64_t id, alignment, n, c, h, w;
    cudaDataType type;
  };
  enum Result { kX, kWeights, kY };

  explicit Convolution(const Object& operation);
  int64_t terms() const {
    return tensors[kY].n * tensors[kY].h * tensors[kY].w *
           static_cast<int64_t>(tensors[kWeights].at(nullptr).count);
  }
  // In the order of Result.
  void compute(const std::vector<Operand>& operands, bool as_tf32) const;
  std::vector<float> sums(const std::vector<Operand>& operands, bool as_tf32) const;

  Result result = kY;
  std::vector<Tensor> tensors;
  std::vector<int64_t> padding;
  std::vector<int64_t> strides;
  std::vector<int64_t> dilations;
};

}  // namespace enginebench::sim
