#include "core/graph/cost.h"
#include "models/zoo/catalog.h"
#include "tools/cli/commands.h"
#include "tools/cli/result_document.h"

namespace enginebench::cli {

ExitCode models_command(const Options& options, Console& console) {
  std::vector<Model> models;
  for (const std::string_view name : model_names()) {
    if (options.model && options.model != name) continue;
    const bool keeps_defaults = !options.model && !make_model(name).takes_images();
    models.push_back(make_model(name, keeps_defaults ? ModelOptions{} : options.model_options));
  }

  ResultDocument document(options);
  console.line("{:<20}{:<15}{:>6}{:>13}{:>20}", "model", "input", "batch", "parameters",
               "forward MACs/image");
  for (const Model& model : models) {
    const Graph graph = build_step(model, {Mode::predict, 1}).graph;
    const int64_t parameters = parameter_count(graph.variables());
    const int64_t macs = multiply_accumulates(graph);
    console.line("{:<20}{:<15}{:>6}{:>13}{:>20}", model.name, to_string(model.input_shape),
                 model.batch_size, with_commas(parameters), with_commas(macs));
    document["models"].push_back({{"name", model.name},
                                  {"input_shape", model.input_shape},
                                  {"batch_size", model.batch_size},
                                  {"parameters", parameters},
                                  {"forward_macs", macs}});
  }
  document.write(console);
  return ExitCode::done;
}

}  // namespace enginebench::cli
