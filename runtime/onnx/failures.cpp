#include "runtime/onnx/failures.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace enginebench::onnx::importer {

void Failures::add(const NodeProto& node, Kind kind, const std::string& cause) {
  const std::string operation =
      node.domain.empty() ? node.op_type : node.domain + '.' + node.op_type;
  const auto [place, is_new] = places_.try_emplace(operation + cause, groups_.size());
  if (is_new) groups_.push_back({kind, operation, cause});
  groups_[place->second].nodes.push_back(
      node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name);
}

std::optional<std::string> Failures::keep_only_mixing() {
  std::optional<std::string> unsure;
  std::erase_if(groups_, [&](const Group& group) {
    // PyTorch assigns to a slice by scattering whole examples to their own places.
    if (group.kind == Kind::works_along_batch && group.operation != "ScatterND") return false;
    if (group.kind != Kind::other && !unsure) unsure = group.nodes[0];
    return true;
  });
  places_.clear();
  return unsure;
}

std::string Failures::remedy() const {
  const auto any = [&](auto holds) { return std::ranges::any_of(groups_, holds); };
  if (any([](const Group& each) {
        return each.operation.find("uantize") != std::string::npos ||
               each.operation.ends_with("Integer") || each.operation.ends_with("NBits");
      }))
    return "Use the model's file that is not quantised";
  if (any([](const Group& each) { return each.operation.starts_with("com.microsoft"); }))
    return "Use the model's file that ONNX Runtime has not optimised";
  if (any([](const Group& each) { return each.kind == Kind::unknown_operator; }))
    return "Export the model without these, for instance without its post-processing; "
           "docs/onnx_operators.md lists what is supported";
  if (any([](const Group& each) { return each.kind != Kind::other; }))
    return "The first axis of each input has to be the batch; export the model with "
           "batch_first=True, a free batch size, and without its loss";
  return "Check the sizes of its inputs against --image_size, --sequence_length, --input_shape and "
         "the data, or export the model without these";
}

std::string Failures::describe(const std::string& model) const {
  constexpr size_t kMostGroups = 200;
  constexpr size_t kMostNodes = 10;
  std::string text = fmt::format("{} has operations that enginebench cannot run:\n", model);
  for (const Group& group : std::span(groups_).first(std::min(groups_.size(), kMostGroups))) {
    const size_t shown = std::min(group.nodes.size(), kMostNodes);
    text += fmt::format(
        "  {} at {}{}{}\n", group.operation, fmt::join(std::span(group.nodes).first(shown), ", "),
        shown < group.nodes.size() ? fmt::format(" and {} more", group.nodes.size() - shown) : "",
        group.cause.empty() ? "" : ": " + group.cause);
  }
  return text + remedy();
}

}  // namespace enginebench::onnx::importer
