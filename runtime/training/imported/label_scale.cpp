#include "runtime/training/imported/label_scale.h"

#include <algorithm>
#include <cmath>

#include "models/endings.h"
#include "runtime/data/label_survey.h"

namespace enginebench {
namespace {

// Keras starts a bias at 0. PyTorch draws a whole layer from within 1 / sqrt(inputs) of 0, and
// training soon takes some value beyond that.
bool has_first_values(const Graph& graph, const LastLayer& layer) {
  std::vector<float> largest;
  double bound = 0;
  for (const std::string& name : layer.variables) {
    const Variable& variable = *std::ranges::find(graph.variables(), name, &Variable::name);
    if (!variable.initializer.given) return true;
    const auto [least, most] = std::ranges::minmax(variable.initializer.given());
    const int64_t inputs = variable.type.elements() / variable.type.shape[0];
    if (largest.empty()) bound = 1.0001 / std::sqrt(static_cast<double>(inputs));
    largest.push_back(std::max(-least, most));
  }
  return largest.back() == 0 || std::ranges::max(largest) <= bound;
}

// Whether the output comes straight from a layer that has learnt nothing.
bool ends_untrained(const ModelSpec& spec, bool has_new_head, StartingWeights weights) {
  const Graph& graph = spec.model.graph;
  const std::optional<LastLayer> layer = find_last_layer(spec.model);
  const bool is_alone =
      std::ranges::count(spec.recipe.objectives, true, &Objective::is_scored) == 1;
  return layer && is_alone &&
         final_activation(graph, graph.outputs()[0]) == FinalActivation::none &&
         (has_new_head || (weights == StartingWeights::random && has_first_values(graph, *layer)));
}

}  // namespace

void fit_label_scale(ModelSpec& spec, const LabelOutline& labels, bool has_new_head,
                     const ImportedFit& fit) {
  Objective& objective = spec.recipe.objectives[0];
  if (!objective.is_scored || objective.classifies() || objective.scaling) return;
  if (objective.is_binary() && labels.are_binary) return;
  if (labels.are_shades)
    return fit.note("the labels are images of bytes, so they become 0..1, as the predictions are");
  if (!fit.trains || objective.is_binary() || !is_far_from_unit_scale(labels.spread)) return;
  if (ends_untrained(spec, has_new_head, fit.weights)) {
    objective.scaling = {labels.spread.mean,
                         labels.spread.deviation > 0 ? labels.spread.deviation : 1};
    return fit.note(
        fmt::format("{}, so they are scaled to about 1 for the loss; predict and export undo that",
                    describe_labels(labels.spread)));
  }
  fit.note(fmt::format(
      "warning: {}, and they are taken as they are; unless {} gives such numbers already, it will "
      "hardly learn them, so subtract the mean from them and divide by the deviation",
      describe_labels(labels.spread), spec.model.name));
}

}  // namespace enginebench
