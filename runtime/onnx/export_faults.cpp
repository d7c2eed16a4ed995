#include "runtime/onnx/export_faults.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/graph/op_traits.h"
#include "core/names.h"

namespace enginebench::onnx::importer {
namespace {

constexpr const char* kGoodExport =
    "export it with torch.onnx.export(model.train(), (x,), \"model.onnx\", optimize=False, "
    "dynamic_shapes=({0: torch.export.Dim(\"batch\")},))";

bool has_lost_batch_norm(const Document& document, const std::map<std::string, bool>& recorded) {
  const std::vector<NodeProto>& nodes = document.graph.nodes;
  const auto kept = std::ranges::count(nodes, "BatchNormalization", &NodeProto::op_type);
  const auto had = std::ranges::count_if(
      recorded, [](const auto& entry) { return entry.first.ends_with(".running_mean"); });
  const auto shows_folding = [&](const NodeProto& node) {
    if (node.op_type == "Conv" && node.inputs.size() == 3)
      return node.inputs[2].ends_with(".weight_bias") || node.inputs[2].ends_with("fused_bn") ||
             (node.inputs[1].starts_with("onnx::Conv_") &&
              node.inputs[2].starts_with("onnx::Conv_"));
    return node.op_type == "Mul" && lower_case(node.name).find("batch_norm") != std::string::npos;
  };
  return (had > 0 && kept == 0) || std::ranges::any_of(nodes, shows_folding);
}

// The name of an untrained parameter that several layers read, if there is one.
std::optional<std::string> merged_parameter(const Document& document, const Weights& weights) {
  std::map<std::string, int> readers;
  for (const NodeProto& node : document.graph.nodes) {
    for (const std::string& input : node.inputs) {
      const auto weight = weights.find(input);
      if (weight != weights.end() && weight->second.kind == Variable::Kind::parameter &&
          node.op_type != "Identity" && node.op_type != "Shape" && ++readers[input] == 2 &&
          is_untrained(weight->second.tensor))
        return input;
    }
  }
  return std::nullopt;
}

// An exporter that folds the transpose of a table makes a copy of it, under a name of its own.
bool may_have_untied(const Model& model) {
  const Graph& graph = model.graph;
  return std::ranges::any_of(graph.nodes(), [&](const Node& node) {
    const Variable* table =
        is_one_of<op::Embedding>(node.op) ? graph.variable(node.inputs[1]) : nullptr;
    return table != nullptr && std::ranges::any_of(graph.variables(), [&](const Variable& other) {
             return other.is_saved_transposed && other.type == table->type &&
                    table->type.shape[0] > table->type.shape[1] && !other.name.ends_with("weight");
           });
  });
}

}  // namespace

std::vector<std::string> export_faults(const Document& document, const Weights& weights,
                                       const Model& model) {
  const std::map<std::string, bool> recorded = recorded_kinds(document);
  const bool is_from_pytorch = document.producer == "pytorch";
  std::vector<std::string> faults;
  if (has_lost_batch_norm(document, recorded))
    faults.emplace_back("its batch norms have been folded into fixed scales");

  // The optimiser leaves no Constant node, and an export without it lacks only tied parameters.
  const bool is_optimised =
      std::ranges::count(document.graph.nodes, "Constant", &NodeProto::op_type) == 0;
  const auto merged = merged_parameter(document, weights);
  if (merged && document.producer != "enginebench" && is_optimised)
    faults.push_back(
        fmt::format("parameters that were equal have been merged, such as {}", *merged));
  const auto had = std::ranges::count(recorded, true, &std::pair<const std::string, bool>::second);
  const auto kept = std::ranges::count(weights, Variable::Kind::parameter,
                                       [](const auto& entry) { return entry.second.kind; });
  if (is_optimised && kept < had)
    faults.push_back(fmt::format("only {} of its {} parameters are left", kept, had));
  if (is_from_pytorch && may_have_untied(model))
    faults.emplace_back("if its output layer shared the embedding's weights, it now has a copy");
  if (faults.empty()) return {};
  return {fmt::format(
      "{} was exported for inference, and will not train as the original does: {}; {}", model.name,
      fmt::join(faults, ", and "),
      is_from_pytorch ? kGoodExport
                      : "its predictions are right, and it can be fine-tuned at a low rate")};
}

}  // namespace enginebench::onnx::importer
