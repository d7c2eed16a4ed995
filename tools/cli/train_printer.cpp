#include "tools/cli/train_printer.h"

#include "runtime/data/constant_loss.h"
#include "runtime/host/resources.h"
#include "runtime/host/stop_signal.h"
#include "tools/cli/data_summary.h"
#include "tools/cli/invocation.h"

namespace enginebench::cli {

TrainPrinter::TrainPrinter(const Session& session, const TrainingData& data, Console& console)
    : session_(session), data_(data), console_(console) {
  if (session.model().drives && data.validation.count() > 0)
    constant_loss_ = enginebench::constant_loss(session.model(), data);
}

void TrainPrinter::header(const Backend& backend, const Options& options, const DataReport& report,
                          const TrainingProgress& progress) {
  const Model& model = session_.model();
  console_.field("Model", model.name);
  show_data(report, console_);
  console_.field("Examples",
                 fmt::format("{} for training, {} for validation{}", data_.train.count(),
                             data_.validation.count(),
                             data_.validation_part == Subset::test ? " (the test part)" : ""));
  console_.field("Batch size", std::to_string(session_.global_batch()));
  if (options.group != nullptr)
    console_.field("Replicas", fmt::format("{} with {} examples each, {}", options.group->size(),
                                           session_.batch(), name_of(options.variable_update)));
  console_.field("Optimizer",
                 fmt::format("{}, learning rate {:g}{}", name_of(model.optimizer.kind),
                             model.learning_rate.first_rate(session_.global_batch()),
                             model.learning_rate.is_constant() ? "" : " on a schedule"));
  show_device(backend, options, console_);
  if (session_.steps_trained() > 0) {
    console_.field("Resumed", fmt::format("after {} epochs and {} examples", progress.epochs_done,
                                          progress.pass.examples_done));
  }
}

void TrainPrinter::progressed(int64_t epochs_done, int64_t examples_done) {
  console_.progress(
      (static_cast<double>(epochs_done) +
       static_cast<double>(examples_done) / static_cast<double>(data_.train.count())) /
      static_cast<double>(session_.model().stopping.epochs));
}

void TrainPrinter::epoch_done(const EpochResult& result) {
  std::string scores = fmt::format("loss {:.4f}", result.loss);
  if (const auto& validation = result.validation) {
    last_loss_ = validation->loss;
    scores += fmt::format("  val_loss {:.4f}", validation->loss);
    if (constant_loss_) scores += fmt::format(" (constant {:.4f})", *constant_loss_);
    if (validation->accuracy) scores += fmt::format("  val_accuracy {:.4f}", *validation->accuracy);
  }
  const int64_t epochs = session_.model().stopping.epochs;
  console_.line("Epoch {:>{}}/{}  {}  {:.2f} s  {:.0f} images/sec  {:.0f}% waiting for data",
                result.number, std::to_string(epochs).size(), epochs, scores, result.seconds,
                static_cast<double>(result.examples) / result.seconds,
                100 * result.seconds_waited / result.seconds);
}

void TrainPrinter::ending(const Options& options, const TrainingProgress& progress, double seconds,
                          int64_t peak_memory) {
  const Stopping& stopping = session_.model().stopping;
  if (progress.has_stalled(stopping)) {
    console_.line("Stopped early, after {} epochs without a gain; --patience=0 goes on",
                  progress.epochs_without_gain);
  }
  console_.line("{} {} steps in {:.1f} s, with a peak of {}",
                stop_requested() ? "Stopped after" : "Trained", session_.steps_trained(), seconds,
                format_bytes(peak_memory));
  const bool has_best = !progress.best_weights.empty();
  if (options.save) {
    const std::string weights = progress.best_epoch > 0
                                    ? fmt::format("of epoch {}", progress.best_epoch)
                                    : "that it started from, which no epoch has beaten";
    const std::string saved = fmt::format(
        "Saved {}{}{}", options.save->string(),
        has_best
            ? fmt::format(", with the weights {} (val_loss {:.4f})", weights, progress.best_loss)
            : "",
        stop_requested() ? "; --resume goes on from here" : "");
    console_.line("{}", saved);
    if (stop_requested() == ExitCode::output_closed) console_.note(saved);
  } else {
    console_.note("to keep the weights of a run, give it --save=FILE.safetensors");
  }

  // The best of many epochs beats a constant by about this much through luck alone.
  constexpr double kLuck = 0.02;
  const std::optional<double> loss = has_best ? progress.best_loss : last_loss_;
  if (!constant_loss_ || !loss || *loss < (1 - kLuck) * *constant_loss_) return;
  console_.note(fmt::format(
      "warning: this model is no better than always predicting the mean (val_loss {:.4f} against "
      "{:.4f}), so the car would "
      "steer the same way whatever it sees; {}",
      *loss, *constant_loss_,
      *constant_loss_ < 1e-9
          ? "the labels never change, so check that the controller was recorded"
          : "train for longer with --patience=0, or record more laps and delete the bad ones"));
}

}  // namespace enginebench::cli
