#include "core/graph/op_traits.h"

namespace enginebench {
namespace {

template <typename T>
std::string fused_parts(const T& op) {
  std::string parts;
  const auto add = [&](bool present, std::string_view name) {
    if (present) parts.append("+").append(name);
  };
  if constexpr (requires { op.epilogue; }) {
    add(op.epilogue.bias, "bias");
    add(op.epilogue.relu, "relu");
    add(op.epilogue.dropout.has_value(), "dropout");
  }
  if constexpr (requires { op.then; }) {
    add(op.then.add, "add");
    add(op.then.gate.has_value(), "relu_grad");
  }
  if constexpr (requires { op.add; }) add(op.add, "add");
  if constexpr (requires { op.relu; }) add(op.relu, "relu");
  if constexpr (requires { op.bias; }) add(op.bias, "bias");
  if constexpr (requires { op.update; }) add(op.update.has_value(), "update");
  if constexpr (std::is_same_v<T, op::ReluGrad>) add(op.scale != 1, "dropout");
  return parts;
}

}  // namespace

std::string describe(const Op& op) {
  return std::visit([](const auto& each) { return std::string(each.kName) + fused_parts(each); },
                    op);
}

bool is_fused(const Op& op) {
  return std::visit([](const auto& each) { return !fused_parts(each).empty(); }, op);
}

bool changes_variables(const Op& op) {
  if (const auto* product = std::get_if<op::DenseGradWeights>(&op))
    return product->update.has_value();
  return is_one_of<op::Update, op::TrackMoments, op::Accumulate, op::Exchange, op::AwaitExchanges,
                   op::AdjustLossScale>(op);
}

}  // namespace enginebench
