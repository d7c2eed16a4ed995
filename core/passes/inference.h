#pragma once

#include <map>
#include <string>

#include "core/graph/graph.h"

namespace enginebench {

// A graph that changes no variable, in the form that runs fastest on fixed weights. Each batch norm
// that follows a product is folded into its weights and bias, and all variables are constants.
class InferenceGraph {
 public:
  explicit InferenceGraph(Graph graph);

  const Graph& graph() const { return graph_; }
  // The values of one of its variables, given those of the original graph's.
  std::vector<float> values_of(const Variable& variable, const ReadVariable& original) const;

 private:
  // A product's weights or bias, with the batch norm after it.
  struct Folding {
    std::optional<Variable> source;  // unset for the bias of a product that had none
    bool is_bias;
    float epsilon;
    std::vector<Variable> norm;  // mean, variance, beta, and gamma if there is one
  };

  Graph graph_;
  std::map<std::string, Folding> foldings_;  // by the name of the variable that they make
};

}  // namespace enginebench
