#include "runtime/training/transfer.h"

#include <fnmatch.h>

#include "core/error.h"
#include "models/fine_tuning.h"
#include "runtime/files/escaping.h"
#include "runtime/training/hub/model_folder.h"

namespace enginebench {
namespace {

std::set<std::string> head_of(const Model& model) {
  const std::vector<std::string> last_layer = last_layer_of(model);
  std::set<std::string> head(last_layer.begin(), last_layer.end());
  for (const Variable& variable : model.graph.variables()) {
    if (!model.hub_config.empty() && is_in_optional_head(variable.name)) head.insert(variable.name);
  }
  return head;
}

bool matches_tensor(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), 0) == 0 ||
         fnmatch((pattern + ".*").c_str(), name.c_str(), 0) == 0;
}

}  // namespace

std::set<std::string> new_tensors(const Model& model, const Checkpoint& weights,
                                  bool has_other_classes) {
  const std::vector<std::string> last_layer = last_layer_of(model);
  const std::set<std::string> head = head_of(model);
  std::set<std::string> fresh;
  for (const Variable& variable : model.graph.variables()) {
    if (!head.contains(variable.name)) continue;
    std::optional<Shape> shape = weights.shape_of(variable);
    if (!shape && (!model.hub_config.empty() || model.is_imported)) fresh.insert(variable.name);
    if (!shape || shape->empty() || last_layer.empty() || variable.name != last_layer[0]) continue;
    // Any other difference is a file for another network, which reading it will say.
    const Shape own = variable.saved_shape.value_or(variable.type.shape);
    const bool has_other_size = !own.empty() && std::exchange(shape->front(), own[0]) != own[0];
    if (shape == own && (has_other_size || has_other_classes))
      fresh.insert(last_layer.begin(), last_layer.end());
  }
  return fresh.size() < model.graph.variables().size() ? fresh : std::set<std::string>();
}

void freeze_matching(Model& model, const std::vector<std::string>& patterns) {
  if (patterns.empty()) return;
  std::vector<Variable>& variables = model.graph.variables();
  const std::set<std::string> head = head_of(model);
  for (const std::string& pattern : patterns) {
    bool has_matched = false;
    for (Variable& variable : variables) {
      if (pattern == "backbone" ? head.contains(variable.name)
                                : !matches_tensor(pattern, variable.name))
        continue;
      variable.is_frozen = has_matched = true;
    }
    if (!has_matched)
      throw bad_input(
          "--freeze={} matches no tensor of {}, which run from {} to {}; give backbone, or the "
          "start of such a name",
          escaped(pattern), model.name, variables.front().name, variables.back().name);
  }
  if (std::ranges::none_of(variables, &Variable::is_trained))
    throw bad_input("--freeze leaves nothing of {} to train; freeze fewer layers", model.name);
}

}  // namespace enginebench
