#include "runtime/training/settings_json.h"

#include <fmt/format.h>

#include "runtime/files/json.h"
#include "runtime/formats/json_fields.h"

namespace enginebench {
namespace {

using json_fields::as_written;

Json optimizer_constants(const Optimizer& optimizer) {
  switch (optimizer.kind) {
    case OptimizerKind::sgd:
      break;
    case OptimizerKind::momentum:
      return {{"momentum", as_written(optimizer.momentum)}};
    case OptimizerKind::rmsprop:
      return {{"rmsprop_decay", as_written(optimizer.rmsprop_decay)},
              {"rmsprop_momentum", as_written(optimizer.rmsprop_momentum)},
              {"rmsprop_epsilon", as_written(optimizer.rmsprop_epsilon)}};
    case OptimizerKind::adam:
    case OptimizerKind::adamw:
      return {{"adam_beta1", as_written(optimizer.adam_beta1)},
              {"adam_beta2", as_written(optimizer.adam_beta2)},
              {"adam_epsilon", as_written(optimizer.adam_epsilon)}};
  }
  return Json::object();
}

Json schedule_json(const Recipe& recipe) {
  const LearningRate& schedule = recipe.learning_rate;
  Json changes = Json::array();
  for (const auto& [epoch, rate] : schedule.changes) changes.push_back({epoch, rate});
  Json json = {{"initial", schedule.initial},
               {"changes", changes},
               {"warmup_epochs", schedule.warmup_epochs},
               {"epochs_per_decay", schedule.epochs_per_decay},
               {"decay_factor", schedule.decay_factor},
               {"minimum", schedule.minimum},
               {"reference_batch", schedule.reference_batch},
               {"examples_per_epoch", recipe.dataset_size}};
  if (schedule.cosine) json.update({{"cosine", true}, {"warmup_share", schedule.warmup_share}});
  return json;
}

// Two files may have one name, and one file many sizes.
Json import_settings(const ModelSpec& spec) {
  const auto& [model, recipe] = spec;
  Json settings = {{"model_checksum", model.import_record.checksum},
                   {"input_shapes", Json::array()}};
  for (size_t i = 0; i < model.input_names.size(); ++i)
    settings["input_shapes"].push_back(model.given_input_shape(i));
  if (model.takes_tokens()) settings["sequence_length"] = model.input_shape()[0];
  if (recipe.objectives[0].is_scored)
    settings["loss_function"] = name_of(recipe.objectives[0].loss.kind);
  if (const auto dropout = model.import_record.dropout) settings["dropout"] = as_written(*dropout);
  return settings;
}

}  // namespace

Json settings_json(const Session& session, bool with_optimizer) {
  const auto& [model, recipe] = session.spec();
  Json settings = {{"model", model.name}, {"batch_size", session.batch()}, {"seed", recipe.seed}};
  if (session.replicas().size() > 1) settings["replicas"] = session.replicas().size();
  if (with_optimizer) {
    settings["optimizer"] = name_of(recipe.optimizer.kind);
    settings["init_learning_rate"] = recipe.learning_rate.first_rate(session.global_batch());
    if (!recipe.learning_rate.is_constant()) settings["schedule"] = schedule_json(recipe);
    settings["gradient_clip"] = as_written(recipe.optimizer.gradient_clip);
    settings["weight_decay"] = as_written(recipe.optimizer.weight_decay);
    if (recipe.optimizer.max_gradient_norm > 0)
      settings["max_gradient_norm"] = as_written(recipe.optimizer.max_gradient_norm);
    if (recipe.label_smoothing > 0)
      settings["label_smoothing"] = as_written(recipe.label_smoothing);
    settings.update(optimizer_constants(recipe.optimizer));
    if (const LossScaling& scaling = recipe.loss_scaling; scaling.dynamic || scaling.scale != 1) {
      settings["fp16_loss_scale"] = as_written(scaling.scale);
      settings["fp16_enable_auto_loss_scale"] = scaling.dynamic;
      if (scaling.dynamic) settings["fp16_inc_loss_scale_every_n"] = scaling.growth_interval;
    }
  }
  const ZooOptions options = model.zoo_options.value_or(ZooOptions{});
  if (options.image_size) {
    settings["image_size"] = {options.image_size->height, options.image_size->width};
  }
  if (options.dropout) settings["dropout"] = as_written(*options.dropout);
  if (options.throttle_range) settings["throttle_range"] = *options.throttle_range;
  if (options.classes) settings["num_classes"] = *options.classes;
  if (options.channels) settings["channels"] = *options.channels;
  if (options.drop_path) settings["drop_path"] = as_written(*options.drop_path);
  if (options.sequence_length) settings["sequence_length"] = *options.sequence_length;
  if (options.hidden) settings["hidden"] = *options.hidden;
  if (model.is_imported) settings.update(import_settings(session.spec()));
  const auto frozen = std::ranges::count_if(model.graph.variables(), &Variable::is_frozen);
  if (with_optimizer && (model.zoo_options || model.is_imported) && frozen > 0)
    settings["frozen_tensors"] = frozen;
  if (const auto& crop = recipe.preprocessing.crop)
    settings["crop"] = {crop->top, crop->bottom, crop->left, crop->right};
  if (const auto& shape = recipe.preprocessing.trapeze)
    settings["trapeze"] = {shape->upper_left,  shape->upper_right, shape->lower_left,
                           shape->lower_right, shape->top,         shape->bottom};
  if (recipe.preprocessing.masks_last) settings["masks_last"] = true;
  if (const auto centred = recipe.preprocessing.centred_pixels)
    settings["centred_pixels"] = *centred;
  return settings;
}

}  // namespace enginebench
