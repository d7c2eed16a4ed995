#include "runtime/training/checkpoint_migration.h"

#include "models/zoo/catalog.h"
#include "runtime/files/bounded_json.h"
#include "runtime/formats/json_fields.h"
#include "runtime/formats/model_json.h"
#include "runtime/formats/recipe_json.h"
#include "runtime/training/training_progress.h"

namespace enginebench {
namespace {

ZooOptions zoo_options_from(const Json& settings) {
  ZooOptions options;
  if (const auto size = settings.find("image_size"); size != settings.end()) {
    const auto side = [&](size_t axis) {
      return number_within<int64_t>(size->at(axis), 1, kLargestImageSide);
    };
    options.image_size = {side(0), side(1)};
  }
  if (settings.contains("dropout"))
    options.dropout = number_within<float>(settings["dropout"], 0, 1);
  if (settings.contains("throttle_range"))
    options.throttle_range = number_within<double>(settings["throttle_range"], 1e-6, 1e6);
  return options;
}

// The recipe in its own JSON, with whatever format 1 has recorded in the place of the defaults.
Json with_settings(Json recipe, const Json& settings, const Json& of_training) {
  const auto take = [](Json& to, const char* key, const Json& from, const char* old_key) {
    if (from.contains(old_key)) to[key] = from.at(old_key);
  };
  for (const char* key : {"batch_size", "seed"}) take(recipe, key, settings, key);
  take(recipe["preprocessing"], "centred_pixels", settings, "centred_pixels");
  if (const auto crop = settings.find("crop"); crop != settings.end())
    recipe["preprocessing"]["crop"] = {{"top", crop->at(0)},
                                       {"bottom", crop->at(1)},
                                       {"left", crop->at(2)},
                                       {"right", crop->at(3)}};

  for (const auto& [key, value] : recipe["optimizer"].items()) value = settings.value(key, value);
  take(recipe["optimizer"], "kind", settings, "optimizer");
  take(recipe["loss_scaling"], "scale", settings, "fp16_loss_scale");
  take(recipe["loss_scaling"], "dynamic", settings, "fp16_enable_auto_loss_scale");
  take(recipe["loss_scaling"], "growth_interval", settings, "fp16_inc_loss_scale_every_n");
  if (settings.contains("schedule")) {
    Json& schedule = recipe["learning_rate"] = settings.at("schedule");
    schedule.erase("examples_per_epoch");
    for (Json& change : schedule.at("changes"))
      change = {{"epoch", change.at(0)}, {"rate", change.at(1)}};
  } else if (settings.contains("init_learning_rate")) {
    recipe["learning_rate"] = {{"initial", settings.at("init_learning_rate")}};
  }

  take(recipe, "shuffle", of_training, "shuffle");
  take(recipe["stopping"], "keep_best", of_training, "keep_best");
  take(recipe["augmentations"], "distortions", of_training, "distortions");
  for (const Json& name : of_training.value("augmentations", Json::array()))
    recipe["augmentations"][name.get<std::string>()] = true;
  return recipe;
}

}  // namespace

Metadata migrate_format_1(Metadata metadata) {
  const Json settings = parse_ordered_json(metadata["settings"]);
  const bool is_librarys = metadata.contains("epochs") && !metadata.contains("training");
  if (is_librarys) {
    TrainingProgress progress;
    progress.epochs_done = number_within<int32_t>(parse_ordered_json(metadata["epochs"]), 0);
    Json same = Json::object();
    if (metadata.contains("shuffle")) same["shuffle"] = metadata["shuffle"] == "true";
    metadata["training"] = Json{
        {"settings", same},
        {"slice", settings.at("batch_size")},
        {"progress",
         progress.to_json()}}.dump();
    return metadata;  // the network was not recorded, so the file holds only weights
  }

  const ModelSpec spec = make_model(metadata["model"], zoo_options_from(settings));
  // A damaged record of training stops only a run that needs it.
  const Json training = metadata.contains("training") && Json::accept(metadata["training"])
                            ? parse_ordered_json(metadata["training"])
                            : Json();
  const Json of_training = training.contains("settings") ? training.at("settings") : Json::object();
  metadata["graph"] = model_to_json(spec.model).dump();
  metadata["recipe"] = with_settings(recipe_to_json(spec.recipe), settings, of_training).dump();
  return metadata;
}

}  // namespace enginebench
