#include "enginebench/predictor.h"

#include "runtime/api/internals.h"

namespace enginebench {

struct Predictor::Impl {
  Impl(const std::filesystem::path& path, const RunOptions& options, Notify note)
      : network(Network::load(path)), run(options, Run::Purpose::inference, std::move(note)) {
    run.prepare_inference(Mode::evaluate, {run.spec().recipe.batch_size});
  }

  Network network;
  Run run;
};

Predictor::Predictor(const std::filesystem::path& checkpoint, const PredictorOptions& options) {
  const TrainerOptions same{.device = options.device,
                            .precision = options.precision,
                            .threads = options.threads,
                            .batch_size = options.batch_size,
                            .on_note = options.on_note};
  RunOptions run = run_options_of(same);
  (is_model_folder(checkpoint) ? run.model.folder : run.checkpoint.weights) = checkpoint;
  impl_ = std::make_unique<Impl>(checkpoint, run, note_of(same));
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

}  // namespace enginebench
