#include "runtime/onnx/patterns/activations.h"

#include <algorithm>

#include "core/graph/op_traits.h"
#include "runtime/onnx/tensors/algebra.h"

namespace enginebench::onnx::importer {
namespace {

constexpr size_t kMostPieces = 12;

// Close together where activations bend, far out, where a clipped one would differ, and at 0, where
// one with an epsilon would.
std::vector<double> sample_points() {
  std::vector<double> points{0};
  for (int i = 0; i < 64; ++i) points.push_back((i % 2 == 0 ? 0.127 : -0.127) * (i + 5));
  for (int power = -6; power <= 30; power += 2) {
    points.push_back(std::pow(10.0, power));
    points.push_back(-points.back());
  }
  return points;
}

// A function that jumps could differ between the points.
bool is_continuous(const Op& op) {
  constexpr std::array kJumping = {"floor", "less", "equal", "keep_where", "keep_unless"};
  return is_one_of<op::Elementwise>(op) &&
         std::ranges::none_of(kJumping, [&](const char* name) { return computes(op, name); });
}

class Recogniser {
 public:
  explicit Recogniser(const Graph& graph) : producers_(graph.value_count()) {
    for (const Node& node : graph.nodes()) producers_[node.outputs[0]] = &node;
  }

  // Opens the latest piece in turn. Whenever a single value feeds all that are open, the node is a
  // function of that.
  void rewrite(Node& node) const {
    std::vector<const Node*> pieces;
    std::vector<Value> sources{node.outputs[0]};
    std::optional<std::pair<Function, Value>> best;
    while (!sources.empty() && pieces.size() < kMostPieces) {
      const Value latest = std::ranges::max(sources);
      const Node* piece = producers_[latest];
      if (piece == nullptr || !is_continuous(piece->op)) break;
      pieces.insert(pieces.begin(), piece);
      std::erase(sources, latest);
      for (const Value input : piece->inputs) {
        if (!number_of(input) && std::ranges::count(sources, input) == 0) sources.push_back(input);
      }
      if (sources.size() != 1) continue;
      if (const auto function = matching_function(pieces, sources[0]))
        best = {*function, sources[0]};
    }
    if (!best) return;
    node.op = op::Elementwise{best->first};
    node.inputs = {best->second};
  }

 private:
  std::optional<double> number_of(Value x) const {
    const Node* node = producers_[x];
    const auto* constant = node != nullptr ? std::get_if<op::Constant>(&node->op) : nullptr;
    return constant != nullptr ? std::optional<double>(constant->value) : std::nullopt;
  }

  double result_of(const std::vector<const Node*>& pieces, Value source, double x) const {
    std::map<Value, double> known{{source, x}};
    const auto read = [&](Value input) { return number_of(input).value_or(known[input]); };
    for (const Node* piece : pieces) {
      const auto& op = std::get<op::Elementwise>(piece->op);
      x = evaluate(op.function, read(piece->inputs[0]), read(piece->inputs.back()), op.constant);
      known[piece->outputs[0]] = x;
    }
    return x;
  }

  std::optional<Function> matching_function(const std::vector<const Node*>& pieces,
                                            Value source) const {
    // The file's constants are rounded to fp32, or to six digits.
    constexpr double kTolerance = 1e-6;
    for (const Function function :
         {"relu", "relu6", "silu", "gelu", "gelu_tanh", "hard_sigmoid", "hard_swish"}) {
      const auto agrees = [&](double x) {
        const double wanted = evaluate(function, x, 0, 0);
        return std::abs(result_of(pieces, source, x) - wanted) <=
               kTolerance * std::max(std::min(std::abs(x), 1.0), std::abs(wanted));
      };
      if (std::ranges::all_of(points_, agrees)) return function;
    }
    return std::nullopt;
  }

  std::vector<const Node*> producers_;
  std::vector<double> points_ = sample_points();
};

}  // namespace

void recognise_activations(Graph& graph) {
  const Recogniser recogniser(graph);
  for (Node& node : graph.nodes()) recogniser.rewrite(node);
}

}  // namespace enginebench::onnx::importer
