#include "enginebench/predictor.h"

#include "runtime/api/internals.h"
#include "runtime/training/imported/opening.h"

namespace enginebench {

namespace {

TrainerOptions as_for_training(const PredictorOptions& options) {
  return {.device = options.device,
          .precision = options.precision,
          .threads = options.threads,
          .batch_size = options.batch_size,
          .on_note = options.on_note};
}

}  // namespace

struct Predictor::Impl {
  Impl(const Network& its_network, const RunOptions& options, Notify note)
      : network(its_network), run(options, Run::Purpose::inference, std::move(note)) {
    const Recipe& recipe = run.spec().recipe;
    run.prepare_inference(recipe.objectives[0].is_scored ? Mode::evaluate : Mode::predict,
                          {recipe.batch_size});
  }

  Network network;
  Run run;
};

Predictor::Predictor(const std::filesystem::path& checkpoint, const PredictorOptions& options) {
  const TrainerOptions same = as_for_training(options);
  RunOptions run = run_options_of(same);
  const Network network = Network::load(checkpoint);
  if (is_model_folder(checkpoint)) {
    run.model.folder = checkpoint;
  } else if (has_onnx_name(checkpoint)) {
    run.model.own = network.impl_->finished();
  } else {
    run.checkpoint.weights = checkpoint;
  }
  impl_ = std::make_unique<Impl>(network, run, note_of(same));
}

Predictor::Predictor(const Network& network, const PredictorOptions& options) {
  const TrainerOptions same = as_for_training(options);
  RunOptions run = run_options_of(same);
  const Model& model = run.model.own.emplace(network.impl_->finished()).model;
  if (!brings_weights(model) || network.impl_->has_new_last_layer)
    throw bad_input("{} has no trained weights of its own; give the Predictor a checkpoint",
                    model.name);
  impl_ = std::make_unique<Impl>(network, run, note_of(same));
}

Predictor::Predictor(Predictor&& other) noexcept = default;
Predictor& Predictor::operator=(Predictor&& other) noexcept = default;
Predictor::~Predictor() = default;

const Network& Predictor::network() const { return impl_->network; }

Evaluation Predictor::evaluate(const Dataset& data) {
  const Score score = impl_->run.evaluate(data.impl_->examples_for(impl_->run.spec(), true));
  return {score.loss, score.accuracy};
}

std::vector<float> Predictor::predict(const Dataset& data) {
  return impl_->run.predict(data.impl_->examples_for(impl_->run.spec(), false));
}

void Predictor::export_onnx(const std::filesystem::path& path) const {
  impl_->run.export_onnx(path);
}

}  // namespace enginebench
