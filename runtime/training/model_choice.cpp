#include "runtime/training/model_choice.h"

#include "core/error.h"
#include "models/zoo/catalog.h"

namespace enginebench {
namespace {

bool is_from_zoo(const Model& model) { return model.zoo_options && is_in_zoo(model.name); }

// Only the zoo can build its networks at another size.
void apply_zoo_options(ZooOptions wanted, CheckpointUse use, ModelSpec& spec) {
  if (!is_from_zoo(spec.model)) {
    if (wanted == ZooOptions{}) return;
    throw bad_input(
        "{} is not from the zoo, so its layers are fixed; leave out --image_size, --dropout and "
        "--throttle_range",
        spec.model.name);
  }
  const ZooOptions stored = *spec.model.zoo_options;
  if (!wanted.image_size) wanted.image_size = stored.image_size;
  if (!wanted.throttle_range) wanted.throttle_range = stored.throttle_range;
  if (!wanted.dropout && use >= CheckpointUse::inference) wanted.dropout = stored.dropout;
  if (wanted == stored) return;
  ModelSpec rebuilt = make_model(spec.model.name, wanted);
  spec.model = std::move(rebuilt.model);
  spec.recipe.objectives = rebuilt.recipe.objectives;
}

}  // namespace

Recipe default_recipe(const ModelSpec& spec) {
  Recipe recipe = is_from_zoo(spec.model) ? make_model(spec.model.name).recipe : Recipe{};
  recipe.objectives = spec.recipe.objectives;
  recipe.preprocessing = spec.recipe.preprocessing;
  recipe.classes = spec.recipe.classes;
  return recipe;
}

ModelSpec choose_model(const ModelChoice& choice, const Checkpoint* checkpoint, CheckpointUse use) {
  if (choice.own) return *choice.own;
  std::optional<ModelSpec> spec = checkpoint != nullptr ? checkpoint->spec() : std::nullopt;
  std::optional<std::string> name = choice.name;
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
