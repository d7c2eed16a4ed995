#include "runtime/host/resources.h"
#include "runtime/stop_signal.h"
#include "tools/cli/commands.h"
#include "tools/cli/result_document.h"

namespace enginebench::cli {
namespace {

class TrainPrinter final : public TrainObserver {
 public:
  TrainPrinter(int64_t epochs, int64_t examples, Console& console)
      : epochs_(epochs), examples_(static_cast<double>(examples)), console_(console) {}

  void progressed(int64_t epoch, int64_t examples_done) override {
    console_.progress(
        (static_cast<double>(epoch) + static_cast<double>(examples_done) / examples_) /
        static_cast<double>(epochs_));
  }

  void epoch_done(int64_t epoch, const EpochResult& result) override {
    std::string scores = fmt::format("loss {:.4f}", result.loss);
    if (const auto& validation = result.validation) {
      scores += fmt::format("  val_loss {:.4f}", validation->loss);
      if (validation->accuracy)
        scores += fmt::format("  val_accuracy {:.4f}", *validation->accuracy);
    }
    console_.line("Epoch {:>{}}/{}  {}  {:.2f} s  {:.0f} images/sec", epoch + 1,
                  std::to_string(epochs_).size(), epochs_, scores, result.seconds,
                  examples_ / result.seconds);
  }

 private:
  int64_t epochs_;
  double examples_;
  Console& console_;
};

Json epoch_json(const EpochResult& epoch) {
  Json json = {{"loss", epoch.loss}, {"val_loss", nullptr}};
  if (epoch.validation) {
    json["val_loss"] = epoch.validation->loss;
    if (epoch.validation->accuracy) json["val_accuracy"] = *epoch.validation->accuracy;
  }
  json["seconds"] = epoch.seconds;
  return json;
}

}  // namespace

ExitCode train_command(const Options& options, Console& console) {
  const Stopwatch watch;
  Invocation run(options, console);
  const double split = options.validation_split.value_or(0.2);
  const TrainingData data =
      load_training_data(run.data_request(), split,
                         options.train.shuffle ? std::optional(options.seed) : std::nullopt);
  if (data.has_own_test_part && options.validation_split) {
    console.note(
        "--validation_split has no effect: the data's own test part is the validation set");
  }
  run.set_training_examples(round_up(data.train.count(), run.batch()));  // a short batch is a step
  Session session = run.open_session([&](int64_t batch) { return steps_of_training(data, batch); });

  catch_stop_signals();
  const Model& model = run.model();
  console.field("Model", model.name);
  console.field("Examples", fmt::format("{} for training, {} for validation", data.train.count(),
                                        data.validation.count()));
  console.field("Batch size", std::to_string(session.batch()));
  console.field("Optimizer",
                fmt::format("{}, learning rate {:g}{}", name_of(model.optimizer.kind),
                            model.learning_rate.first_rate(session.batch()),
                            model.learning_rate.is_constant() ? "" : " on a schedule"));
  show_device(run.backend(), options, console);
  TrainPrinter printer(options.train.epochs, data.train.count(), console);
  const std::vector<EpochResult> epochs = run_training(session, data, options.train, printer);
  const double seconds = watch.seconds();
  console.line("{} {} steps in {:.1f} s, with a peak of {}",
               stop_requested() ? "Stopped after" : "Trained", session.steps_trained(), seconds,
               format_bytes(peak_memory()));
  if (options.train.save) console.line("Saved {}", options.train.save->string());

  ResultDocument document(options);
  document.add_run(run.backend(), session, run.show_profile(session));
  document["shuffle"] = options.train.shuffle;
  document["validation_split"] = data.has_own_test_part ? Json() : Json(split);
  document["train_examples"] = data.train.count();
  document["validation_examples"] = data.validation.count();
  document["skipped_records"] = 0;  // arrays are taken whole or refused
  document["total_seconds"] = seconds;
  document["epochs"] = Json::array();
  for (const EpochResult& epoch : epochs) document["epochs"].push_back(epoch_json(epoch));
  document.write(console);
  return stop_requested().value_or(ExitCode::done);
}

}  // namespace enginebench::cli
