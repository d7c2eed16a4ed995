#include "models/recipe_options.h"

namespace enginebench {
namespace {

template <typename T>
void replace(T& value, const std::optional<T>& wanted) {
  value = wanted.value_or(value);
}

void change_optimizer(OptimizerKind kind, Recipe& recipe) {
  constexpr float kAdamWDecay = 0.01F;
  Optimizer& optimizer = recipe.optimizer;
  const Optimizer before = optimizer;
  optimizer.kind = kind;
  // AdamW's decay means something else than that of the others.
  if (kind == OptimizerKind::adamw) optimizer.weight_decay = kAdamWDecay;
  if (before.kind == OptimizerKind::adamw) optimizer.weight_decay = 0;
  if (!recipe.rate_follows_optimizer || (before.is_adam() && optimizer.is_adam())) return;
  LearningRate& schedule = recipe.learning_rate;
  schedule = {.initial = keras_learning_rate(kind),
              .cosine = schedule.cosine,
              .warmup_share = schedule.warmup_share};
}

void apply_optimizer(const RecipeOptions& options, Recipe& recipe, const Notify& note) {
  Optimizer& optimizer = recipe.optimizer;
  if (options.optimizer && options.optimizer != optimizer.kind)
    change_optimizer(*options.optimizer, recipe);
  for (const auto& [flag, constant] : options.constants) {
    optimizer.*constant.field = constant.value;
    const OptimizerKind family = optimizer.is_adam() ? OptimizerKind::adam : optimizer.kind;
    if (constant.only_for && constant.only_for != family) {
      note(fmt::format("--{} has no effect without --optimizer={}", flag,
                       name_of(*constant.only_for)));
    }
  }
}

// What is not given stays as the recipe has it.
void apply_cosine(const RecipeOptions& options, LearningRate& schedule) {
  if (!schedule.cosine) {
    const int64_t reference_batch = schedule.reference_batch;
    schedule = LearningRate::with_cosine(schedule.initial);
    schedule.reference_batch = reference_batch;
  }
  if (options.learning_rate) {
    schedule.initial = *options.learning_rate;
    schedule.reference_batch = 0;
  }
  if (options.warmup_epochs > 0 || options.warmup_share) {
    schedule.warmup_epochs = options.warmup_epochs;
    schedule.warmup_share = options.warmup_share.value_or(0);
  }
}

void apply_schedule(const RecipeOptions& options, LearningRate& schedule, const Notify& note) {
  const bool decays = options.epochs_per_decay > 0;
  if (options.piecewise &&
      (options.learning_rate || decays || options.decay_factor > 0 || options.minimum_rate > 0)) {
    throw bad_input(
        "--piecewise_learning_rate_schedule sets every rate; leave out "
        "--init_learning_rate, --minimum_learning_rate and the decay flags");
  }
  if (decays != (options.decay_factor > 0) || (options.minimum_rate > 0 && !decays)) {
    throw bad_input(
        "--num_epochs_per_decay and --learning_rate_decay_factor go together, and "
        "--minimum_learning_rate needs both");
  }

  if (options.cosine == true && (options.piecewise || decays))
    throw bad_input(
        "--schedule=cosine sets how the rate falls; leave out the other decay or schedule");
  if (options.cosine.value_or(schedule.cosine && !options.piecewise && !decays))
    return apply_cosine(options, schedule);
  if (options.cosine == false)
    schedule = {.initial = schedule.initial, .reference_batch = schedule.reference_batch};
  if (options.warmup_share) note("--warmup has no effect without --schedule=cosine");

  const bool replaces_schedule = options.piecewise || options.learning_rate;
  if (options.resnet_base_rate && (replaces_schedule || schedule.reference_batch == 0)) {
    note("--resnet_base_lr has no effect without a ResNet's own schedule");
  } else if (options.resnet_base_rate) {
    schedule = LearningRate::for_resnet(*options.resnet_base_rate);
  }
  if (!replaces_schedule) {
    if (decays || options.warmup_epochs > 0) {
      note("the learning rate's decay and warm-up have no effect without --init_learning_rate");
    }
    return;
  }
  schedule = options.piecewise ? *options.piecewise
                               : LearningRate{.initial = *options.learning_rate,
                                              .epochs_per_decay = options.epochs_per_decay,
                                              .decay_factor = options.decay_factor,
                                              .minimum = options.minimum_rate};
  schedule.warmup_epochs = options.warmup_epochs;
}

void apply_loss_scaling(const RecipeOptions& options, Precision precision, LossScaling& scaling,
                        const Notify& note) {
  if (!is_16_bit(precision)) {
    if (options.loss_scale || options.dynamic_loss_scale == true || options.loss_scale_interval)
      note("loss scaling has no effect without --precision=fp16 or bf16");
    scaling = {};
    return;
  }
  // bf16 has the range of fp32.
  if (precision == Precision::fp16 && scaling.scale == 1 && !scaling.dynamic)
    scaling.scale = kFp16LossScale;
  replace(scaling.scale, options.loss_scale);
  replace(scaling.dynamic, options.dynamic_loss_scale);
  replace(scaling.growth_interval, options.loss_scale_interval);
  if (options.loss_scale_interval && !scaling.dynamic)
    note("--fp16_inc_loss_scale_every_n has no effect without --fp16_enable_auto_loss_scale");
}

}  // namespace

void apply_options(const RecipeOptions& options, Precision precision, Recipe& recipe,
                   const Notify& note) {
  apply_loss_scaling(options, precision, recipe.loss_scaling, note);
  apply_optimizer(options, recipe, note);
  apply_schedule(options, recipe.learning_rate, note);
  if (options.crop) recipe.preprocessing.crop = options.crop;
  if (options.trapeze) recipe.preprocessing.trapeze = options.trapeze;
  if (options.masks_last)
    recipe.preprocessing.masks_last = *options.masks_last ? options.masks_last : std::nullopt;
  replace(recipe.batch_size, options.batch_size);
  replace(recipe.seed, options.seed);
  replace(recipe.shuffle, options.shuffle);
  replace(recipe.augmentations.brightness, options.brightness);
  replace(recipe.augmentations.blur, options.blur);
  replace(recipe.augmentations.distortions, options.distortions);
  if (!recipe.preprocessing.takes_tubs) {
    replace(recipe.augmentations.crop, options.random_crop);
    replace(recipe.augmentations.mirror, options.mirror);
  }
  replace(recipe.validation_split, options.validation_split);
  replace(recipe.reports_weight_decay, options.reports_weight_decay);
  replace(recipe.label_smoothing, options.label_smoothing);
  replace(recipe.stopping.epochs, options.epochs);
  replace(recipe.stopping.patience, options.patience);
  replace(recipe.stopping.min_delta, options.min_delta);
  replace(recipe.stopping.keeps_best, options.keep_best);
}

bool apply_pixel_scaling(const RecipeOptions& options, ModelSpec& spec) {
  if (options.pixel_mean.empty() && options.pixel_deviation.empty()) return false;
  const Shape input = spec.model.input_shape();
  Preprocessing& preprocessing = spec.recipe.preprocessing;
  if (input.size() != 3 || spec.model.takes_integers(0) ||
      (preprocessing.takes_tubs && !spec.model.is_imported))
    throw bad_input("{} takes no photos; leave out --pixel_mean and --pixel_std", spec.model.name);
  std::vector<Scaling>& channels = preprocessing.channel_scaling;
  const std::vector<Scaling> before = channels;
  channels.resize(input[2]);
  const auto set = [&](const std::vector<double>& values, double Scaling::*field,
                       const char* flag) {
    if (values.size() > 1 && values.size() != channels.size())
      throw bad_input(
          "--{} has {} values, and the images of {} have {} channels; give one for each", flag,
          values.size(), spec.model.name, channels.size());
    for (size_t i = 0; !values.empty() && i < channels.size(); ++i)
      channels[i].*field = values[i % values.size()];
  };
  set(options.pixel_mean, &Scaling::mean, "pixel_mean");
  set(options.pixel_deviation, &Scaling::deviation, "pixel_std");
  preprocessing.scaling_is_known = true;
  return channels != before;
}

}  // namespace enginebench
