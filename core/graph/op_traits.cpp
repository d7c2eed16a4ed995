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
    add(op.epilogue.add, "add");
    add(op.epilogue.relu, "relu");
    add(op.epilogue.relu_grad.has_value(), "relu_grad");
    add(op.epilogue.dropout.has_value(), "dropout");
  }
  if constexpr (requires { op.relu; }) add(op.relu, "relu");
  if constexpr (requires { op.bias; }) add(op.bias, "bias");
  if constexpr (requires { op.update; }) add(op.update.has_value(), "update");

  return parts;
}

template <typename T>
std::string title(const T& op) {
  return std::string(op.kName) + fused_parts(op);
}

std::string title(const op::Elementwise& op) {
  return std::string(op.function.name()) + (op.formula == Formula::value ? "" : "_grad");
}

std::string title(const op::Chain& op) {
  std::string names;
  for (const op::Chain::Link& link : op.links) names += (names.empty() ? "" : "+") + title(link.op);
  return names;
}

}  // namespace

bool computes(const Op& op, std::string_view function, Formula formula) {
  const auto* elementwise = std::get_if<op::Elementwise>(&op);
  return elementwise != nullptr && elementwise->formula == formula &&
         elementwise->function.name() == function;
}

op::Epilogue* epilogue_of(Op& op) {
  return std::visit(
      [](auto& each) -> op::Epilogue* {
        if constexpr (requires { each.epilogue; }) return &each.epilogue;
        return nullptr;
      },
      op);
}

EpilogueInputs::EpilogueInputs(const op::Epilogue& epilogue, size_t input_count) {
  if (epilogue.relu_grad) relu_output = --input_count;
  if (epilogue.add) addend = --input_count;
  if (epilogue.bias) bias = --input_count;
}

std::string describe(const Op& op) {
  return std::visit([](const auto& each) { return title(each); }, op);
}

bool is_fused(const Op& op) { return describe(op).find('+') != std::string::npos; }

bool changes_variables(const Op& op) {
  if (const auto* product = std::get_if<op::DenseGradWeights>(&op))
    return product->update.has_value();
  return is_one_of<op::Update, op::TrackMoments, op::Accumulate, op::Exchange, op::AwaitExchanges,
                   op::AdjustLossScale>(op);
}

}  // namespace enginebench
