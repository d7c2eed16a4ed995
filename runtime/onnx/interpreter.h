#pragma once

#include "runtime/onnx/failures.h"
#include "runtime/onnx/operators/call.h"
#include "runtime/onnx/weights.h"

namespace enginebench::onnx::importer {

// Runs a file's nodes on tensors that stand for their values. What is known is worked out, and the
// rest becomes the builder's graph.
class Interpreter {
 public:
  Interpreter(const Document& document, Builder& builder, Weights& weights,
              std::optional<float> dropout_rate);

  void bind(const std::string& name, Operand operand);
  // Runs the nodes that those values need. If there are no failures then, all are there.
  void run(const std::vector<std::string>& outputs);
  const Tensor& tensor(const std::string& name);
  Failures& failures() { return failures_; }

  // Runs again the nodes between a tensor and its source, with constants for that.
  std::optional<Probe> probe(const Tensor& tensor, int64_t source_elements);

 private:
  using Values = std::map<std::string, Operand, std::less<>>;

  void run_graph(const GraphProto& graph, const std::vector<std::string>& outputs);
  void run_node(const NodeProto& node);
  void run_branch(const NodeProto& node);
  void evaluate(const NodeProto& node, Values& values);
  const Operand& operand(const std::string& name);
  std::optional<std::string> find_source(const std::string& name, int64_t elements,
                                         std::vector<const NodeProto*>& between) const;

  const Document& document_;
  Builder& builder_;
  Weights& weights_;
  std::optional<float> dropout_rate_;
  std::map<std::string, const TensorProto*> initializers_;
  Values values_;
  std::set<std::string> failed_;
  Failures failures_;
  std::vector<const NodeProto*> done_;
  std::map<std::string, size_t> makers_;  // places in `done_`
  std::deque<NodeProto> branch_results_;
  std::map<std::string, std::array<Values, Probe::kRuns>> probed_;  // by their source
};

}  // namespace enginebench::onnx::importer
