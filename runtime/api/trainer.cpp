#include "enginebench/trainer.h"

#include <algorithm>
#include <utility>

#include "runtime/api/internals.h"

namespace enginebench {

struct Trainer::Impl : Run {
  using Run::Run;
  // Any Dataset may come, so the plans are for a whole batch.
  DataSize whole_batch() const { return {spec().recipe.batch_size}; }

  Notify warn_of_frozen_noise;  // until weights are loaded, if a layer is frozen
  bool has_new_last_layer = false;
};

Trainer::Trainer(const Network& network, const TrainerOptions& options) {
  RunOptions run = run_options_of(options);
  run.model.own = network.impl_->finished();
  require_loss(run.model.own->recipe.objectives[0], run.model.own->model.name);
  run.model.own->recipe.shuffles_before_split = false;
  impl_ = std::make_unique<Impl>(run, Run::Purpose::training, note_of(options));
  impl_->has_new_last_layer = network.impl_->has_new_last_layer;
  impl_->prepare_training(impl_->whole_batch());
  const Model& model = impl_->spec().model;
  if (!brings_weights(model) && std::ranges::any_of(model.graph.variables(), &Variable::is_frozen))
    impl_->warn_of_frozen_noise = note_of(options);
}

Trainer::Trainer(Trainer&& other) noexcept = default;
Trainer& Trainer::operator=(Trainer&& other) noexcept = default;
Trainer::~Trainer() = default;

std::string Trainer::device() const { return impl_->backend().describe().device; }

int64_t Trainer::epochs_done() const { return impl_->progress().epochs_done; }

double Trainer::train_epoch(const Dataset& data) {
  if (const Notify warn = std::exchange(impl_->warn_of_frozen_noise, {}))
    warn(
        "warning: the frozen layers have their first, random weights; to keep trained ones, call "
        "load_weights before train_epoch");
  return impl_->train_epoch(data.impl_->examples_for(impl_->spec(), true));
}

Evaluation Trainer::evaluate(const Dataset& data) {
  impl_->prepare_inference(Mode::evaluate, impl_->whole_batch());
  const Score score = impl_->evaluate(data.impl_->examples_for(impl_->spec(), true));
  return {score.loss, score.accuracy};
}

std::vector<float> Trainer::predict(const Dataset& data) {
  impl_->prepare_inference(Mode::evaluate, impl_->whole_batch());
  return impl_->predict(data.impl_->examples_for(impl_->spec(), false));
}

void Trainer::save(const std::filesystem::path& path) const { impl_->save_as(path); }

void Trainer::export_onnx(const std::filesystem::path& path) const { impl_->export_onnx(path); }

void Trainer::load_weights(const std::filesystem::path& path) {
  impl_->load_weights(is_model_folder(path) ? weights_in_folder(path) : path,
                      impl_->has_new_last_layer);
  impl_->warn_of_frozen_noise = {};
}

void Trainer::resume(const std::filesystem::path& path) {
  impl_->resume(path);
  impl_->warn_of_frozen_noise = {};
}

}  // namespace enginebench
