#include "core/graph/cost.h"
#include "core/names.h"
#include "models/zoo/catalog.h"
#include "runtime/training/transfer.h"
#include "tools/cli/commands.h"
#include "tools/cli/onnx_summary.h"
#include "tools/cli/result_document.h"

namespace enginebench::cli {
namespace {

bool is_built_in(const Model& model) { return !model.is_imported && is_in_zoo(model.name); }

// Once for all models of a kind.
void show_uses(const std::vector<ModelSpec>& models, Console& console) {
  std::vector<std::pair<const ModelUse*, std::vector<std::string_view>>> kinds;
  for (const auto& [model, recipe] : models) {
    if (!is_built_in(model)) continue;
    const ModelUse* use = &use_of(model.name);
    const auto kind = std::ranges::find(kinds, use, [](const auto& each) { return each.first; });
    (kind == kinds.end() ? kinds.emplace_back(use, 0) : *kind).second.push_back(model.name);
  }
  for (const auto& [use, names] : kinds) {
    const std::string title =
        names.size() > 3 ? fmt::format("{} to {}", names.front(), names.back()) : join(names);
    console.line("\n{}\n  for:   {}\n  takes: {}", title, use->purpose, use->data);
  }
}

}  // namespace

ExitCode models_command(const Options& options, Console& console) {
  const ModelChoice& wanted = options.run.model;
  if (!wanted.onnx && !(wanted.input_shapes.empty() && wanted.frozen.empty()))
    throw bad_input("models takes --input_shape and --freeze only with --model=FILE.onnx");
  std::vector<ModelSpec> models;
  if (wanted.is_named()) {
    models.push_back(
        choose_model(wanted, nullptr, CheckpointUse::starting_point, console.notifier()));
    freeze_matching(models[0].model, wanted.frozen);
  }
  for (const std::string_view name :
       wanted.is_named() ? std::vector<std::string_view>() : model_names()) {
    // Each takes the options that apply to it.
    const ZooOptions usual = make_model(name).model.zoo_options.value();
    const ZooOptions& given = wanted.options;
    models.push_back(make_model(
        name, {.image_size = usual.image_size ? given.image_size : std::nullopt,
               .classes = usual.classes ? given.classes : std::nullopt,
               .sequence_length = usual.sequence_length ? given.sequence_length : std::nullopt,
               .hidden = usual.hidden ? given.hidden : std::nullopt}));
  }

  ResultDocument document(options);
  const size_t width = std::max<size_t>(models[0].model.name.size(), 19);
  console.line("{:<{}} {:<15}{:>6}{:>13}{:>20}", "model", width, "input", "batch", "parameters",
               "forward MACs/image");
  for (const auto& [model, recipe] : models) {
    const int64_t parameters = parameter_count(model.graph.variables());
    const int64_t macs = multiply_accumulates(model.graph);
    console.line("{:<{}} {:<15}{:>6}{:>13}{:>20}", model.name, width,
                 to_string(model.given_input_shape()), recipe.batch_size, with_commas(parameters),
                 with_commas(macs));
    document["models"].push_back({{"name", model.name},
                                  {"input_shape", model.given_input_shape()},
                                  {"batch_size", recipe.batch_size},
                                  {"parameters", parameters},
                                  {"forward_macs", macs}});
    if (!is_built_in(model)) continue;
    const ModelUse& use = use_of(model.name);
    document["models"].back().update({{"purpose", use.purpose}, {"data", use.data}});
  }
  show_uses(models, console);
  if (wanted.onnx) document["models"][0].update(show_onnx_model(models[0], console));
  document.write(console);
  return ExitCode::done;
}

}  // namespace enginebench::cli
