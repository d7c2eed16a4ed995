#include "tools/verify/conformance.h"

#include <algorithm>
#include <cmath>

#include "backends/reference/reference_backend.h"
#include "core/graph/cost.h"
#include "core/graph/op_traits.h"
#include "core/passes/element_types.h"
#include "core/passes/fusion.h"
#include "tools/verify/case_runner.h"
#include "tools/verify/tolerances.h"
#include "tools/verify/trace.h"

namespace enginebench {
namespace {

using TensorOf = std::function<std::span<float>(Value)>;

// What the terms of one of the node's sums would add up to with random signs, or 0 if it has none.
double size_of_sums(const Graph& graph, const Node& node, size_t output, const TensorOf& tensor) {
  const auto size = [&](size_t input) { return root_mean_square(tensor(node.inputs[input])); };
  if (is_product(node.op)) {
    const auto terms = static_cast<double>(multiply_accumulates(graph, node));
    const auto sums = static_cast<double>(graph.type(node.outputs[0]).elements());
    return size(0) * size(1) * std::sqrt(terms / sums);
  }
  if (is_one_of<op::SumTo>(node.op))
    return size(0) *
           std::sqrt(SummedAxes(graph.shape(node.inputs[0]), graph.shape(node.outputs[0])).count);
  const bool is_mean = is_one_of<op::Moments>(node.op) && output == 0;
  if (!is_mean && !(is_one_of<op::BatchNormGrad, op::LayerNormGrad>(node.op) && output > 0))
    return 0;
  const auto pixels = static_cast<double>(pixel_count(graph.shape(node.inputs[0])));
  return size(0) * std::sqrt(is_mean ? 1 / pixels : pixels);
}

// Checks the reference's tensors against a device's trace, and replaces them by the device's.
class TraceFollower {
 public:
  TraceFollower(const Case& test, Precision precision, const Graph& traced,
                const std::vector<NamedValues>& results)
      : test_(test),
        precision_(precision),
        on_device_(traced.value_count()),
        inherited_(traced.value_count()) {
    for (size_t i = 0; i < traced.outputs().size(); ++i)
      on_device_[traced.outputs()[i]] = results[i].values;
  }

  void after_node(const Node& node, const TensorOf& tensor) {
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      const Value value = node.outputs[i];
      const Allowance allowance = allowance_for(node, i, tensor);
      if (on_device_[value].empty()) {
        inherited_[value] = allowance;
        continue;
      }
      worst_ = worse(worst_, compare_tensors(test_, node.name + " " + describe(node.op),
                                             on_device_[value], tensor(value), allowance));
      std::ranges::copy(on_device_[value], tensor(value).begin());
      // A ReLU that is fused with this has no tensor on the device. Its gradient needs only signs.
      if (is_one_of<op::Dropout>(node.op) && is_fused_relu(node.inputs[0]))
        std::ranges::copy(on_device_[value], tensor(node.inputs[0]).begin());
    }
  }

  const Verdict& worst() const { return worst_; }

 private:
  bool is_fused_relu(Value value) const {
    return on_device_[value].empty() &&
           std::ranges::any_of(test_.graph.nodes(), [&](const Node& node) {
             return computes(node.op, "relu") && node.makes(value);
           });
  }

  Allowance allowance_for(const Node& node, size_t output, const TensorOf& tensor) const {
    const Graph& graph = test_.graph;
    // A bias's gradient may come from the tensor cores too.
    const bool rounds = precision_ == Precision::tf32
                            ? is_product(node.op) || is_one_of<op::SumTo>(node.op)
                            : is_16_bit(graph.type(node.outputs[output]).dtype);
    // A sum that cancels cannot be held to its own tiny size.
    Allowance allowance{rounds ? precision_ : Precision::fp32,
                        size_of_sums(graph, node, output, tensor) / 4, true};
    for (const Value input : node.inputs) {
      if (inherited_[input].precision != Precision::fp32) allowance.precision = precision_;
      allowance.least_scale = std::max(allowance.least_scale, inherited_[input].least_scale);
    }
    return allowance;
  }

  const Case& test_;
  Precision precision_;
  std::vector<std::span<const float>> on_device_;  // by Value; empty within a fused node
  std::vector<Allowance> inherited_;               // what those pass on to their readers
  Verdict worst_;
};

}  // namespace

Verdict check_case(Case test, const Backend& backend) {
  const Precision precision = backend.describe().precision;
  test.graph = with_element_types(std::move(test.graph), precision);
  const Graph traced = with_trace(fuse(test.graph, backend));
  CaseRunner device(traced, backend);
  Verdict worst;
  // A second round shows whatever a replay wrongly keeps from the one before.
  for (int round = 0; round < (test.values == Case::Values::initial ? 1 : 2); ++round) {
    const CaseData data = draw_data(test, round);
    const std::vector<NamedValues> actual = device.run(data, round);
    TraceFollower follower(test, precision, traced, actual);
    const auto reference =
        make_reference_backend(precision, std::bind_front(&TraceFollower::after_node, &follower));
    const std::vector<NamedValues> expected = CaseRunner(test.graph, *reference).run(data, round);
    worst = worse(worst, follower.worst());

    // The results must be finite, and variables are fp32 in every precision.
    const size_t outputs = test.graph.outputs().size();
    for (size_t i = 0; i < expected.size(); ++i) {
      const size_t same = i < outputs ? i : i - outputs + traced.outputs().size();
      worst = worse(worst, compare_tensors(test, expected[i].name, actual[same].values,
                                           expected[i].values, {}));
    }
  }
  return worst;
}

Verdict worse(const Verdict& a, const Verdict& b) {
  return a.error / a.tolerance > b.error / b.tolerance ? a : b;
}

}  // namespace enginebench
