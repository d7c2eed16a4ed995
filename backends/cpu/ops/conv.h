#pragma once

#include "backends/cpu/ops/node_lowering.h"

// The implementations of a convolution, between which conv.cpp chooses.
namespace enginebench::cpu {

struct ConvShape {
  Shape x;
  Shape y;
  Window window;

  int64_t batch() const { return x[0]; }
  int64_t inputs() const { return x[3]; }
  int64_t outputs() const { return y[3]; }
  int64_t weight_count() const { return window.taps() * inputs() * outputs(); }
};

void lower_direct(const op::Conv& op, const ConvShape& shape, NodeLowering& node);
void lower_direct(const op::ConvGradInput& op, const ConvShape& shape, NodeLowering& node);
void lower_direct(const op::ConvGradWeights& op, const ConvShape& shape, NodeLowering& node);

// For a 1x1 convolution without padding.
void lower_pointwise(const op::ConvGradWeights& op, const ConvShape& shape, NodeLowering& node);

struct WinogradPlan;
void lower_winograd(const op::Conv& op, const ConvShape& shape, const WinogradPlan& plan,
                    NodeLowering& node);
void lower_winograd(const op::ConvGradInput& op, const ConvShape& shape, const WinogradPlan& plan,
                    NodeLowering& node);
void lower_winograd(const op::ConvGradWeights& op, const ConvShape& shape, const WinogradPlan& plan,
                    NodeLowering& node);

// With `only_if_tuned`, these add nothing and return false where oneDNN has only a fallback.
bool lower_onednn(const op::Conv& op, const ConvShape& shape, NodeLowering& node,
                  bool only_if_tuned);
bool lower_onednn(const op::ConvGradInput& op, const ConvShape& shape, NodeLowering& node,
                  bool only_if_tuned);
bool lower_onednn(const op::ConvGradWeights& op, const ConvShape& shape, NodeLowering& node,
                  bool only_if_tuned);

}  // namespace enginebench::cpu
