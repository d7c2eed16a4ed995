#pragma once

#include <string>

#include "core/graph/ops.h"

namespace enginebench {

template <typename... Ops>
bool is_one_of(const Op& op) {
  return (std::holds_alternative<Ops>(op) || ...);
}

// Whether it is a matrix product or a convolution of its first two inputs, in any direction.
inline bool is_product(const Op& op) {
  return is_one_of<op::Dense, op::DenseGradInput, op::DenseGradWeights, op::Conv, op::ConvGradInput,
                   op::ConvGradWeights, op::MatMul>(op);
}

// Whether it is that formula of the elementwise function of that name.
bool computes(const Op& op, std::string_view function, Formula formula = Formula::value);

// Null if the operation cannot have one.
op::Epilogue* epilogue_of(Op& op);

// Which of a node's inputs its epilogue reads.
struct EpilogueInputs {
  EpilogueInputs(const op::Epilogue& epilogue, size_t input_count);

  std::optional<size_t> bias;
  std::optional<size_t> addend;
  std::optional<size_t> relu_output;
};

// The operation's name with what is fused into it, such as "conv+bias+relu".
std::string describe(const Op& op);

bool is_fused(const Op& op);

// Whether the operation writes to variables among its inputs.
bool changes_variables(const Op& op);

}  // namespace enginebench
