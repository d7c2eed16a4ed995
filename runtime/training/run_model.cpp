// How a run settles its model, its recipe and the weights that it starts from.
#include "models/fine_tuning.h"
#include "models/zoo/catalog.h"
#include "runtime/files/escaping.h"
#include "runtime/training/hub/model_folder.h"
#include "runtime/training/imported/defaults.h"
#include "runtime/training/imported/fitting.h"
#include "runtime/training/model_fitting.h"
#include "runtime/training/run.h"
#include "runtime/training/transfer.h"

namespace enginebench {
namespace {

// A run that has come to its own end goes on to the usual one. How the loss is shown is no part of
// training, and so is not carried over.
void renew_for_resuming(const TrainingProgress& progress, ModelSpec& spec) {
  ModelSpec usual{spec.model, default_recipe(spec)};
  adapt_defaults(usual, spec.recipe.fine_tunes);
  Stopping& stopping = spec.recipe.stopping;
  if (progress.epochs_done >= stopping.epochs || progress.has_stalled(stopping)) {
    usual.recipe.stopping.keeps_best = stopping.keeps_best;
    stopping = usual.recipe.stopping;
  }
  spec.recipe.reports_weight_decay = usual.recipe.reports_weight_decay;
}

void note_nothing(const std::string& /*text*/) {}

}  // namespace

void Run::open_model() {
  ModelChoice& choice = options_.model;
  const CheckpointUse use = purpose_ == Purpose::inference  ? CheckpointUse::inference
                            : !resumed_                     ? CheckpointUse::starting_point
                            : purpose_ == Purpose::training ? CheckpointUse::training
                                                            : CheckpointUse::benchmark;
  const bool is_open = use == CheckpointUse::starting_point && !choice.is_named() &&
                       !(weights_ && weights_->metadata("graph"));
  if (is_open && weights_) {
    choice.name = model_for_weights(*weights_, choice.options);
    if (choice.name.value_or("mnist_mlp") != "mnist_mlp")
      note_(
          fmt::format("the weights are those of {}, so that is the model; --model chooses another",
                      choice.name.value()));
  }
  awaits_model_ = is_open && !choice.name && purpose_ == Purpose::training;
  // Until the data settles the model, only the recipe's options are needed, to load that data.
  const auto stand_in = [this](ModelSpec spec) {
    spec_ = std::move(spec);
    apply_options(options_.recipe, options_.device.precision, spec_.recipe, note_nothing);
  };
  if (awaits_model_) return stand_in(make_model("mnist_mlp"));

  chosen_ = choose_model(choice,
                         resumed_   ? &*resumed_
                         : weights_ ? &*weights_
                                    : nullptr,
                         use, note_);
  choice.own.reset();
  if (chosen_.model.is_imported && choice.awaits_data && !resumed_) return stand_in(chosen_);
  if (choice.folder && !resumed_ && !weights_) weights_.emplace(weights_in_folder(*choice.folder));
  if (use == CheckpointUse::training) {
    record_.emplace(resumed_.value(), "--init_from=" + resumed_->path());
    renew_for_resuming(record_->progress(), chosen_);
    Precision& precision = options_.device.precision;
    const Precision earlier = record_->precision().value_or(precision);
    if (!options_.device.precision_was_given) rank_.device.precision = precision = earlier;
    if (precision != earlier)
      note_(fmt::format("{} was trained in {}, and goes on in {}", resumed_->path(),
                        name_of(earlier), name_of(precision)));
  }
  settle_spec(note_);
}

void Run::choose_defaults(const Notify& note) {
  const Model& model = spec_.model;
  LearningRate& rate = spec_.recipe.learning_rate;
  if (purpose_ == Purpose::benchmark && rate.cosine) rate = {rate.initial};
  if (purpose_ != Purpose::training || resumed_) return;
  if (weights_ && !model.hub_config.empty()) use_fine_tuning_defaults(spec_);
  if (model.is_imported && options_.model.awaits_data)
    choose_imported_defaults(spec_, weights_.has_value(), options_.recipe, note);
}

void Run::apply_loss_and_scaling() {
  const std::optional<op::LossKind> loss = options_.model.loss;
  const op::LossKind before = spec_.recipe.objectives[0].loss.kind;
  if (loss && !spec_.model.is_imported) apply_loss(*loss, spec_);
  if ((apply_pixel_scaling(options_.recipe, spec_) || loss.value_or(before) != before) && resumed_)
    throw bad_input(
        "{0} was trained with another --loss, --pixel_mean or --pixel_std; leave that out, or "
        "start "
        "from its weights with --init_from={0}",
        resumed_->path());
}

void Run::settle_spec(const Notify& note) {
  spec_ = chosen_;
  freeze_matching(spec_.model, options_.model.frozen);
  choose_defaults(note);
  apply_options(options_.recipe, options_.device.precision, spec_.recipe, note);
  apply_loss_and_scaling();
  if (const auto channels = options_.model.options.channels;
      channels && channels != spec_.model.input_shape().back())
    throw bad_input("the input of {} is fixed; leave out --grey", spec_.model.name);
  const bool has_weights = weights_ || resumed_ || spec_.model.is_imported;
  if (!options_.model.frozen.empty() && !has_weights && purpose_ == Purpose::training)
    note(
        "warning: the frozen layers keep their first, random weights; give trained ones with "
        "--model=FOLDER or --init_from");
  check_spec(spec_);
}

void Run::fit_model(const DataOutline& data) {
  if (resumed_) return;
  const bool was_waiting = std::exchange(awaits_model_, false);
  if (was_waiting) {
    const ZooOptions& options = options_.model.options;
    chosen_ = make_model(options.hidden ? "mlp" : model_for_data(data), options);
    if (chosen_.model.name != "mnist_mlp")
      note_(fmt::format("the model is {}, to suit the data; --model chooses another",
                        chosen_.model.name));
  }
  const StartingWeights weights = weights_in(weights_ ? &*weights_ : nullptr);
  if (purpose_ != Purpose::inference) {
    has_other_classes_ = fit_model_to_data(chosen_, data, options_.model, weights, note_);
  } else if (chosen_.model.is_imported) {
    fit_imported_model(chosen_, &data, {options_.model, weights, false, note_});
  } else {
    fit_sequence_length(chosen_, data, options_.model);
  }
  settle_spec(was_waiting || chosen_.model.is_imported ? note_ : note_nothing);
}

ReadVariable Run::starting_weights() {
  if (!weights_) return {};
  const Model& model = spec_.model;
  // The file's last layer may suit the data even if the model's first one did not.
  const bool knows_classes = weights_->metadata("graph") || options_.model.folder;
  const std::set<std::string> fresh =
      new_tensors(model, *weights_, has_other_classes_ && knows_classes);
  ReadVariable stored = weights_->reader(model.name);
  if (fresh.empty() || (purpose_ == Purpose::inference && !options_.model.folder)) return stored;
  if (purpose_ == Purpose::inference)
    throw bad_input("{} has no {} for these classes; fine-tune it first, with train --model={}",
                    weights_->path(), *fresh.begin(), options_.model.folder.value().string());
  note_(fmt::format("the last layer is new, with {}; the rest starts from {}",
                    counted(DataSpec::of(spec_).heads[0].width, "output"), weights_->path()));
  return [=, seed = spec_.recipe.seed](const Variable& variable) {
    return fresh.contains(variable.name) ? initial_values(variable, seed) : stored(variable);
  };
}

void Run::note_unused_tensors(const Checkpoint& checkpoint) const {
  std::vector<std::string> unused = checkpoint.unused_tensors(spec_.model);
  // Built for other sizes, it may have other constants.
  if (spec_.model.is_imported && checkpoint.metadata("model") == spec_.model.name) return;
  if (!spec_.model.hub_config.empty()) std::erase_if(unused, is_in_optional_head);
  if (unused.empty()) return;
  const std::string text =
      fmt::format("{} has no use for {} of the tensors in {}, such as {}", spec_.model.name,
                  unused.size(), checkpoint.path(), escaped(unused.front()));
  if (options_.model.folder)
    throw bad_input(
        "{}, so they are for another network than {} describes; use files that belong together",
        text, kHubConfig);
  note_(text);
}

}  // namespace enginebench
