#include "runtime/training/model_choice.h"

#include "core/error.h"
#include "models/fine_tuning.h"
#include "models/zoo/catalog.h"
#include "runtime/training/hub/model_folder.h"

namespace enginebench {
namespace {

ModelSpec built_like(const Model& model, const ZooOptions& options) {
  return is_in_zoo(model.name)
             ? make_model(model.name, options)
             : model_of_config({model.hub_config, "the config of " + model.name}, options);
}

// What the user has not asked for stays as it is stored.
void apply_zoo_options(ZooOptions wanted, CheckpointUse use, ModelSpec& spec) {
  if (!can_be_rebuilt(spec.model)) {
    if (const auto classes = std::exchange(wanted.classes, {});
        classes > 1 && spec.recipe.classifies()) {
      if (classes != spec.model.output_width(0)) spec.recipe.classes = {};
      resize_last_layer(spec.model, classes.value());
    } else if (classes) {
      throw bad_input("{} cannot change between classes and a number; leave out --num_classes",
                      spec.model.name);
    }
    if (wanted == ZooOptions{}) return;
    throw bad_input(
        "{} is not from the zoo, so its layers are fixed; leave out --image_size, --dropout and "
        "the like",
        spec.model.name);
  }
  const ZooOptions stored = spec.model.zoo_options.value();
  const auto keep = [&](auto... fields) {
    ((wanted.*fields = wanted.*fields ? wanted.*fields : stored.*fields), ...);
  };
  if (!wanted.classes || stored.text_head != TextHead::masked_tokens) keep(&ZooOptions::text_head);
  keep(&ZooOptions::image_size, &ZooOptions::throttle_range, &ZooOptions::classes,
       &ZooOptions::channels, &ZooOptions::sequence_length, &ZooOptions::features,
       &ZooOptions::hidden);
  if (use >= CheckpointUse::inference) keep(&ZooOptions::dropout, &ZooOptions::drop_path);
  if (wanted != stored) rebuild_model(spec, wanted);
  if (use != CheckpointUse::starting_point) return;
  for (Variable& variable : spec.model.graph.variables()) variable.is_frozen = false;
}

}  // namespace

bool can_be_rebuilt(const Model& model) {
  return model.zoo_options && (is_in_zoo(model.name) || !model.hub_config.empty());
}

void rebuild_model(ModelSpec& spec, const ZooOptions& options) {
  ModelSpec rebuilt = built_like(spec.model, options);
  const ZooOptions before = spec.model.zoo_options.value();
  const ZooOptions& after = rebuilt.model.zoo_options.value();
  Recipe& recipe = spec.recipe;
  if (after.classes != before.classes || after.text_head != before.text_head) {
    recipe.classes = rebuilt.recipe.classes;
  } else {
    rebuilt.recipe.objectives[0].scaling = recipe.objectives[0].scaling;
  }
  if (after.channels != before.channels)
    recipe.preprocessing.channel_scaling = rebuilt.recipe.preprocessing.channel_scaling;
  recipe.objectives = rebuilt.recipe.objectives;
  spec.model = std::move(rebuilt.model);
}

Recipe default_recipe(const ModelSpec& spec) {
  Recipe recipe = can_be_rebuilt(spec.model) ? built_like(spec.model, {}).recipe : Recipe{};
  recipe.objectives = spec.recipe.objectives;
  recipe.preprocessing = spec.recipe.preprocessing;
  recipe.classes = spec.recipe.classes;
  return recipe;
}

std::optional<std::string> model_for_weights(const Checkpoint& weights, const ZooOptions& options) {
  for (const std::string_view name : model_names()) {
    std::optional<Model> model;
    try {
      model = make_model(name, options).model;
    } catch (const Error&) {
      continue;
    }
    const std::vector<std::string> last_layer = last_layer_of(*model);
    const auto is_there = [&](const Variable& variable) {
      const std::optional<Shape> shape = weights.shape_of(variable);
      return shape == variable.type.shape ||
             (shape && std::ranges::count(last_layer, variable.name) > 0);
    };
    if (std::ranges::all_of(model->graph.variables(), is_there) &&
        weights.unused_tensors(*model).empty())
      return model->name;
  }
  return std::nullopt;
}

ModelSpec choose_model(const ModelChoice& choice, const Checkpoint* checkpoint, CheckpointUse use) {
  if (choice.own) return *choice.own;
  std::optional<ModelSpec> spec = checkpoint != nullptr ? checkpoint->spec() : std::nullopt;
  std::optional<std::string> name = choice.name;
  if (choice.folder) {
    ModelSpec pretrained = read_model_folder(*choice.folder);
    if (!spec || spec->model.hub_config != pretrained.model.hub_config) {
      apply_zoo_options(choice.options, CheckpointUse::inference, pretrained);
      return pretrained;
    }
  }
  if (checkpoint != nullptr && !spec && !name && use != CheckpointUse::starting_point) {
    // In format 1, the library recorded only its network's name.
    name = checkpoint->metadata("model");
    if (!name || !is_in_zoo(*name))
      throw bad_input("{} holds only weights; {}", checkpoint->path(),
                      name ? "load it in the program that made it, and save it again"
                           : "say with --model which model they are for");
  }
  if (!spec || (name && name != spec->model.name))
    return make_model(name.value_or("mnist_mlp"), choice.options);

  apply_zoo_options(choice.options, use, *spec);
  if (use == CheckpointUse::training) return *spec;
  const int64_t batch = spec->recipe.batch_size;
  spec->recipe = default_recipe(*spec);
  if (use == CheckpointUse::benchmark) spec->recipe.batch_size = batch;
  return *spec;
}

}  // namespace enginebench
