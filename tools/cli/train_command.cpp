#include "runtime/host/stop_signal.h"
#include "runtime/training/agreement.h"
#include "tools/cli/commands.h"
#include "tools/cli/result_document.h"
#include "tools/cli/train_printer.h"
#include "tools/doctor/tables.h"

namespace enginebench::cli {
namespace {

SessionPlan plan_with(const Invocation& run, const TrainingData& data, int64_t slice) {
  SessionPlan plan = run.plan([&run, &data, slice](int64_t batch) {
    return steps_of_training(data, batch, slice, run.model().replication);
  });
  if (run.model().stopping.keeps_best) {
    const Graph graph = build_step(run.model(), {Mode::predict, 1}).graph;
    for (const Variable& variable : graph.variables()) plan.other_bytes += variable.type.bytes();
  }
  return plan;
}

// The batch, halved until it fits. Other slices round differently, so a resumed run starts from its
// own.
int64_t choose_slice(const Invocation& run, const TrainingData& data, Console& console) {
  if (!can_be_sliced(run.model())) return run.batch();
  const int64_t whole = std::min(run.batch(), data.train.count());
  const int64_t wanted = run.resumed() != nullptr ? stored_slice(*run.resumed()) : run.batch();
  for (int64_t slice = wanted;; slice = ceil_div(std::min(slice, whole), 2)) {
    if (Session::fits(run.backend(), run.model(), plan_with(run, data, slice))) {
      if (slice < whole) {
        console.note(
            fmt::format("each batch of {} is taken in slices of {}, which needs less memory and "
                        "gives the same gradient",
                        whole, slice));
      }
      return slice;
    }
    if (slice == 1) return wanted;  // the session says what is lacking
  }
}

Json epoch_json(const EpochResult& epoch) {
  Json json = {{"epoch", epoch.number}, {"loss", epoch.loss}, {"val_loss", nullptr}};
  if (epoch.validation) {
    json["val_loss"] = epoch.validation->loss;
    if (epoch.validation->accuracy) json["val_accuracy"] = *epoch.validation->accuracy;
  }
  json["seconds"] = epoch.seconds;
  json["data_wait_share"] = epoch.seconds_waited / epoch.seconds;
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
  run.adopt(data.train);
  if (data.validation.count() > 0) run.adopt(data.validation);
  if (data.validation_part && options.validation_split) {
    console.note(fmt::format(
        "--validation_split has no effect: the data's own {} part is the validation set",
        title_of(*data.validation_part)));
  }
  const Stopping& stopping = run.model().stopping;
  if (data.validation.count() == 0 && (stopping.patience > 0 || stopping.keeps_best)) {
    console.note("without a validation set, every epoch is run and the last one is kept");
  }
  run.set_training_examples(
      round_up(data.train.count(), run.global_batch()));  // a short batch is a step

  TrainOptions train = options.train;
  train.starts_from_trained_weights = options.weights.has_value();
  train.slice = choose_slice(run, data, console);
  Session session = run.open_session(plan_with(run, data, train.slice));
  TrainingProgress progress = run.resumed() != nullptr
                                  ? resume_training(*run.resumed(), session, data, train)
                                  : TrainingProgress{};
  require_same_start(session, data);
  if (options.group != nullptr && !run.model().replication.exchanges())
    console.note(
        "independent replicas each learn from their own examples, and only the first is scored and "
        "saved");
  run.cache(data, session);
  if (progress.epochs_done >= stopping.epochs)
    console.note(
        fmt::format("{} epochs are done already; a higher --epochs goes on", progress.epochs_done));
  CheckpointWriter* writer = run.writer();
  if (writer != nullptr && progress.epochs_done < stopping.epochs) {
    if (const auto note = run.resumed() == nullptr ? writer->keep_present_file() : std::nullopt)
      console.note(*note + "; to go on from it, use --resume");
    writer->require_room(session, stopping.keeps_best, stopping.epochs > progress.epochs_done + 1);
  }

  catch_stop_signals();
  TrainPrinter printer(session, data, console);
  printer.header(run.backend(), options, run.report(), progress);
  const std::vector<EpochResult> epochs =
      run_training(session, data, train, progress, printer, writer);
  const double seconds = watch.seconds();
  run.tell_of_data();
  const ReplicaSummary summary(session);
  summary.print(console);
  printer.ending(options, progress, seconds, summary.peak_memory);

  ResultDocument document(options);
  document.add_run(run.backend(), session, run.show_profile(session));
  document.add_replicas(summary);
  document.add_data(run.report());
  document["warnings"] = doctor::findings_json(run.warnings());
  document["shuffle"] = options.train.shuffle;
  document["validation_split"] = data.validation_part ? Json() : Json(split);
  document["train_examples"] = data.train.count();
  document["validation_examples"] = data.validation.count();
  document["slice_size"] = train.slice;
  document["stopped_early"] = progress.has_stalled(stopping);
  if (progress.has_best) document["best_epoch"] = progress.best_epoch;
  if (const auto loss = printer.constant_loss()) document["constant_val_loss"] = *loss;
  document["total_seconds"] = seconds;
  document["epochs"] = Json::array();
  for (const EpochResult& epoch : epochs) document["epochs"].push_back(epoch_json(epoch));
  document.write(console);
  return stop_requested().value_or(ExitCode::done);
}

}  // namespace enginebench::cli
