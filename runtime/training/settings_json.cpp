#include "runtime/training/settings_json.h"

#include <fmt/core.h>

#include "runtime/files/json.h"
#include "runtime/files/json_numbers.h"

namespace enginebench {
namespace {

// The double with the float's shortest digits: 0.001 and not 0.0010000000474974513.
double as_written(float value) { return std::strtod(fmt::format("{}", value).c_str(), nullptr); }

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
      return {{"adam_beta1", as_written(optimizer.adam_beta1)},
              {"adam_beta2", as_written(optimizer.adam_beta2)},
              {"adam_epsilon", as_written(optimizer.adam_epsilon)}};
  }
  return Json::object();
}

Json schedule_json(const Model& model) {
  const LearningRate& schedule = model.learning_rate;
  Json changes = Json::array();
  for (const auto& [epoch, rate] : schedule.changes) changes.push_back({epoch, rate});
  return {{"initial", schedule.initial},
          {"changes", changes},
          {"warmup_epochs", schedule.warmup_epochs},
          {"epochs_per_decay", schedule.epochs_per_decay},
          {"decay_factor", schedule.decay_factor},
          {"minimum", schedule.minimum},
          {"reference_batch", schedule.reference_batch},
          {"examples_per_epoch", model.dataset_size}};
}

}  // namespace

Json settings_json(const Session& session, bool with_optimizer) {
  const Model& model = session.model();
  Json settings = {
      {"model", model.name}, {"batch_size", session.batch()}, {"seed", session.seed()}};
  if (session.replicas().size() > 1) settings["replicas"] = session.replicas().size();
  if (with_optimizer) {
    settings["optimizer"] = name_of(model.optimizer.kind);
    settings["init_learning_rate"] = model.learning_rate.first_rate(session.global_batch());
    if (!model.learning_rate.is_constant()) settings["schedule"] = schedule_json(model);
    settings["gradient_clip"] = as_written(model.optimizer.gradient_clip);
    settings["weight_decay"] = as_written(model.optimizer.weight_decay);
    settings.update(optimizer_constants(model.optimizer));
    if (const LossScaling& scaling = model.loss_scaling; scaling.dynamic || scaling.scale != 1) {
      settings["fp16_loss_scale"] = as_written(scaling.scale);
      settings["fp16_enable_auto_loss_scale"] = scaling.dynamic;
      if (scaling.dynamic) settings["fp16_inc_loss_scale_every_n"] = scaling.growth_interval;
    }
  }
  const ModelOptions& options = model.options;
  if (options.image_size) {
    settings["image_size"] = {options.image_size->height, options.image_size->width};
  }
  if (options.dropout) settings["dropout"] = as_written(*options.dropout);
  if (options.throttle_range) settings["throttle_range"] = *options.throttle_range;
  if (const auto& crop = options.crop)
    settings["crop"] = {crop->top, crop->bottom, crop->left, crop->right};
  if (options.centred_pixels) settings["centred_pixels"] = *options.centred_pixels;
  return settings;
}

ModelOptions model_options_from(const Json& settings) {
  ModelOptions options;
  if (const auto size = settings.find("image_size"); size != settings.end()) {
    const auto side = [&](size_t axis) {
      return number_within<int64_t>(size->at(axis), 1, kLargestImageSide);
    };
    options.image_size = {side(0), side(1)};
  }
  if (settings.contains("dropout"))
    options.dropout = number_within<float>(settings["dropout"], 0, 1);
  if (settings.contains("throttle_range")) {
    options.throttle_range = number_within<double>(settings["throttle_range"], 1e-6, 1e6);
  }
  if (const auto crop = settings.find("crop"); crop != settings.end()) {
    const auto margin = [&](size_t side) {
      return number_within<int64_t>(crop->at(side), 0, kLargestImageSide);
    };
    options.crop = {margin(0), margin(1), margin(2), margin(3)};
  }
  if (settings.contains("centred_pixels"))
    options.centred_pixels = settings["centred_pixels"].get<bool>();
  return options;
}

}  // namespace enginebench
