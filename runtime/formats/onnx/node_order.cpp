#include <fmt/format.h>

#include <queue>
#include <set>

#include "runtime/formats/onnx/reading.h"

namespace enginebench::onnx {
namespace {

using Names = std::set<std::string>;
constexpr int64_t kNoNode = -1;

// For each value of the graph, the place of the node that makes it.
std::map<std::string_view, int64_t> sources_of(const Reading& reading, const GraphProto& graph) {
  std::map<std::string_view, int64_t> sources;
  const auto add = [&](const std::string& name, int64_t node) {
    if (name.empty()) reading.fail_damaged("one of its inputs or initializers has no name");
    if (!sources.emplace(name, node).second) {
      reading.fail_damaged(fmt::format("two of its values have the name '{}'", name));
    }
  };
  for (const ValueInfo& input : graph.inputs) add(input.name, kNoNode);
  for (const TensorProto& tensor : graph.initializers) add(tensor.name, kNoNode);
  for (int64_t i = 0; i < std::ssize(graph.nodes); ++i) {
    for (const std::string& output : graph.nodes[i].outputs) {
      if (!output.empty()) add(output, i);
    }
  }
  return sources;
}

// Returns the names that the graph takes from those around it.
Names sort_graph(const Reading& reading, GraphProto& graph) {
  const auto sources = sources_of(reading, graph);
  Names outer;
  std::vector<std::vector<int64_t>> readers(graph.nodes.size());
  std::vector<int64_t> awaited(graph.nodes.size());
  // Taking the earliest each time leaves sorted nodes as they are.
  std::priority_queue<int64_t, std::vector<int64_t>, std::greater<>> ready;
  for (int64_t i = 0; i < std::ssize(graph.nodes); ++i) {
    Names read(graph.nodes[i].inputs.begin(), graph.nodes[i].inputs.end());
    read.erase("");
    for (const auto& [name, value] : graph.nodes[i].attributes) {
      if (const auto* inner = std::get_if<std::shared_ptr<GraphProto>>(&value)) {
        read.merge(sort_graph(reading, **inner));
      }
    }
    for (const std::string& name : read) {
      if (const auto source = sources.find(name); source == sources.end()) {
        outer.insert(name);
      } else if (source->second != kNoNode) {
        readers[source->second].push_back(i);
        ++awaited[i];
      }
    }
    if (awaited[i] == 0) ready.push(i);
  }
  for (const ValueInfo& output : graph.outputs) {
    if (!sources.contains(output.name)) outer.insert(output.name);
  }

  std::vector<NodeProto> sorted;
  sorted.reserve(graph.nodes.size());
  while (!ready.empty()) {
    const int64_t next = ready.top();
    ready.pop();
    sorted.push_back(std::move(graph.nodes[next]));
    for (const int64_t reader : readers[next]) {
      if (--awaited[reader] == 0) ready.push(reader);
    }
  }
  if (sorted.size() != graph.nodes.size()) reading.fail_damaged("its nodes form a cycle");
  graph.nodes = std::move(sorted);
  return outer;
}

}  // namespace

void sort_nodes(const Reading& reading, GraphProto& graph) {
  if (const Names unknown = sort_graph(reading, graph); !unknown.empty()) {
    reading.fail_damaged(fmt::format("nothing makes its value '{}'", *unknown.begin()));
  }
  Names outputs;
  for (const ValueInfo& output : graph.outputs) {
    if (!outputs.insert(output.name).second) {
      reading.fail_damaged(fmt::format("two of its outputs have the name '{}'", output.name));
    }
  }
}

}  // namespace enginebench::onnx
