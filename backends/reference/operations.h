#pragma once

#include <span>
#include <vector>

#include "core/backend.h"

namespace enginebench::reference {

struct Tensor {
  Shape shape;
  std::span<std::byte> bytes;

  template <typename T>
  std::span<T> as() const {
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
  std::span<float> floats() const { return as<float>(); }
};

// One node's tensors.
struct Call {
  std::vector<Tensor> in;
  std::vector<Tensor> out;
  StepInputs step;
};

// elementwise.cpp
void run(const op::Constant& op, const Call& call);
void run(const op::Convert& op, const Call& call);
void run(const op::Cast& op, const Call& call);
void run(const op::ToFloat& op, const Call& call);
void run(const op::ToInteger& op, const Call& call);
void run(const op::Elementwise& op, const Call& call);
void run(const op::Chain& op, const Call& call);
void run(const op::SumTo& op, const Call& call);
void run(const op::Dropout& op, const Call& call);

// copies.cpp
void run(const op::Concat& op, const Call& call);
void run(const op::Slice& op, const Call& call);
void run(const op::Pad& op, const Call& call);
void run(const op::Gather& op, const Call& call);
void run(const op::GatherGrad& op, const Call& call);
void run(const op::Reorder& op, const Call& call);
void run(const op::Reshape& op, const Call& call);
void run(const op::Transpose& op, const Call& call);
void run(const op::Embedding& op, const Call& call);
void run(const op::EmbeddingGrad& op, const Call& call);

// products.cpp
void run(const op::Dense& op, const Call& call);
void run(const op::DenseGradInput& op, const Call& call);
void run(const op::DenseGradWeights& op, const Call& call);
void run(const op::Conv& op, const Call& call);
void run(const op::ConvGradInput& op, const Call& call);
void run(const op::ConvGradWeights& op, const Call& call);
void run(const op::MatMul& op, const Call& call);

// attention.cpp
void run(const op::Attention& op, const Call& call);
void run(const op::AttentionGrad& op, const Call& call);

// layer_norm.cpp
void run(const op::LayerNorm& op, const Call& call);
void run(const op::LayerNormGrad& op, const Call& call);

// batch_norm.cpp
void run(const op::Moments& op, const Call& call);
void run(const op::TrackMoments& op, const Call& call);
void run(const op::BatchNorm& op, const Call& call);
void run(const op::BatchNormGrad& op, const Call& call);

// pooling.cpp
void run(const op::MaxPool& op, const Call& call);
void run(const op::MaxPoolGrad& op, const Call& call);
void run(const op::AveragePool& op, const Call& call);
void run(const op::AveragePoolGrad& op, const Call& call);

// losses.cpp
void run(const op::Softmax& op, const Call& call);
void run(const op::Loss& op, const Call& call);
void run(const op::LossGrad& op, const Call& call);
void run(const op::L2Penalty& op, const Call& call);

// update.cpp
void run(const op::AdjustLossScale& op, const Call& call);
void run(const op::Accumulate& op, const Call& call);
void run(const op::Update& op, const Call& call);

// exchange.cpp
void run(const op::Exchange& op, const Call& call);
void run(const op::AwaitExchanges& op, const Call& call);

}  // namespace enginebench::reference
