#include "tools/cli/training_flags.h"

#include "core/error.h"

namespace enginebench::cli {
namespace {

void apply_optimizer(const TrainingFlags& flags, Model& model, Console& console) {
  Optimizer& optimizer = model.optimizer;
  if (flags.optimizer && flags.optimizer != optimizer.kind) {
    optimizer.kind = *flags.optimizer;
    if (model.heritage == Heritage::keras)
      model.learning_rate = {keras_learning_rate(optimizer.kind)};
  }
  for (const auto& [flag, constant] : flags.constants) {
    optimizer.*constant.field = constant.value;
    if (constant.only_for && constant.only_for != optimizer.kind) {
      console.note(fmt::format("--{} has no effect without --optimizer={}", flag,
                               enginebench::name_of(*constant.only_for)));
    }
  }
}

void apply_schedule(const TrainingFlags& flags, LearningRate& schedule, Console& console) {
  const bool decays = flags.epochs_per_decay > 0;
  if (flags.piecewise &&
      (flags.learning_rate || decays || flags.decay_factor > 0 || flags.minimum_rate > 0)) {
    throw bad_input(
        "--piecewise_learning_rate_schedule sets every rate; leave out "
        "--init_learning_rate, --minimum_learning_rate and the decay flags");
  }
  if (decays != (flags.decay_factor > 0) || (flags.minimum_rate > 0 && !decays)) {
    throw bad_input(
        "--num_epochs_per_decay and --learning_rate_decay_factor go together, and "
        "--minimum_learning_rate needs both");
  }

  const bool replaces_schedule = flags.piecewise || flags.learning_rate;
  if (flags.resnet_base_rate && (replaces_schedule || schedule.reference_batch == 0)) {
    console.note("--resnet_base_lr has no effect without a ResNet's own schedule");
  } else if (flags.resnet_base_rate) {
    schedule = LearningRate::for_resnet(*flags.resnet_base_rate);
  }
  if (!replaces_schedule) {
    if (decays || flags.warmup_epochs > 0) {
      console.note(
          "the learning rate's decay and warm-up have no effect without --init_learning_rate");
    }
    return;
  }
  schedule = flags.piecewise ? *flags.piecewise
                             : LearningRate{.initial = *flags.learning_rate,
                                            .epochs_per_decay = flags.epochs_per_decay,
                                            .decay_factor = flags.decay_factor,
                                            .minimum = flags.minimum_rate};
  schedule.warmup_epochs = flags.warmup_epochs;
}

LossScaling loss_scaling(const TrainingFlags& flags, Precision precision, Console& console) {
  if (!is_16_bit(precision)) {
    if (flags.loss_scale || flags.dynamic_loss_scale || flags.loss_scale_interval) {
      console.note("loss scaling has no effect without --precision=fp16 or bf16");
    }
    return {};
  }
  if (flags.loss_scale_interval && !flags.dynamic_loss_scale) {
    console.note(
        "--fp16_inc_loss_scale_every_n has no effect without --fp16_enable_auto_loss_scale");
  }
  // bf16 has the range of fp32.
  return {flags.loss_scale.value_or(precision == Precision::fp16 ? kFp16LossScale : 1),
          flags.dynamic_loss_scale,
          flags.loss_scale_interval.value_or(LossScaling{}.growth_interval)};
}

}  // namespace

void apply_training_flags(const TrainingFlags& flags, Precision precision, Model& model,
                          Console& console) {
  model.loss_scaling = loss_scaling(flags, precision, console);
  apply_optimizer(flags, model, console);
  apply_schedule(flags, model.learning_rate, console);
  Stopping& stopping = model.stopping;
  stopping = {flags.epochs.value_or(stopping.epochs), flags.patience.value_or(stopping.patience),
              flags.min_delta.value_or(stopping.min_delta),
              flags.keep_best.value_or(stopping.keeps_best)};
  model.reports_weight_decay = flags.report_total_loss;
}

}  // namespace enginebench::cli
