#include "tests/support/hub.h"

#include "runtime/formats/tensor_files.h"
#include "runtime/training/hub/model_folder.h"
#include "runtime/training/session.h"

namespace enginebench::test {

std::string write_hub_model(const TemporaryFolder& folder, const std::string& name,
                            const std::string& config,
                            const std::function<std::string(std::string)>& rename) {
  folder.write(name + "/config.json", config);
  const Model model = read_model_folder(folder.path(name)).model;
  std::map<std::string, Shape> shapes;
  std::map<std::string, Variable> variables;
  for (Variable variable : model.graph.variables()) {
    // Large enough for every input to change the answers.
    if (variable.initializer.kind != Initializer::Kind::constant) variable.initializer.scale = 0.3;
    shapes[rename(variable.name)] = stored_shape(variable);
    variables[rename(variable.name)] = variable;
  }
  write_safetensors(
      folder.path(name + "/model.safetensors"), {{"format", "pt"}}, shapes,
      [&](const std::string& tensor) { return initial_values(variables.at(tensor), 7); });
  return folder.path(name);
}

}  // namespace enginebench::test
