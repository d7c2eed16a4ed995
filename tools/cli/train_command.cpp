#include "runtime/host/stop_signal.h"
#include "tools/cli/commands.h"
#include "tools/cli/dry_run.h"
#include "tools/cli/pilot_file.h"
#include "tools/cli/run_summary.h"
#include "tools/cli/train_printer.h"
#include "tools/doctor/tables.h"

namespace enginebench::cli {

ExitCode train_command(const Options& options, Group* group, Console& console) {
  const Stopwatch watch;
  Run run(options.run, Run::Purpose::training, console.notifier(), group);
  const std::vector<doctor::Finding> warnings = warn_of_host(run, group != nullptr, console);
  const TrainingData data = run.load_training_data(data_options(options, console));
  console.end_progress();
  if (run.only_plans()) {
    report_dry_run(options, run, run.plan_training(data.train.size(), data.validation.size()),
                   console);
    return ExitCode::done;
  }

  TrainPrinter printer(options, run, data, console);
  const std::vector<EpochResult> epochs = run.train(data, printer);
  const Session& session = run.session();
  const Recipe& recipe = session.recipe();
  const TrainingProgress& progress = run.progress();
  const double seconds = watch.seconds();
  run.tell_of_data();
  const ReplicaSummary summary(session);
  summary.print(console);
  printer.ending(seconds, summary.peak_memory);

  ResultDocument document(options);
  document.add_run(run.device(), session, finish_measuring(run, options, console));
  document.add_replicas(summary);
  document.add_data(run.report());
  document["warnings"] = doctor::findings_json(warnings);
  document["shuffle"] = recipe.shuffle;
  document["validation_split"] = data.validation_part ? Json() : Json(recipe.validation_split);
  document["train_examples"] = data.train.count();
  document["validation_examples"] = data.validation.count();
  document["slice_size"] = run.slice();
  document["stopped_early"] = progress.has_stalled(recipe.stopping);
  if (progress.has_best) document["best_epoch"] = progress.best_epoch;
  if (const auto loss = printer.constant_loss()) document["constant_val_loss"] = *loss;
  document["total_seconds"] = seconds;
  document["epochs"] = Json::array();
  for (const EpochResult& epoch : epochs)
    document["epochs"].push_back(epoch_json(epoch, tokens_in_an_example(run.spec())));
  document["history"] = history_json(progress);
  if (options.pilot_file && progress.epochs_done == 0) {
    console.note(
        fmt::format("{} is not written, as no epoch has ended", options.pilot_file->string()));
  } else if (options.pilot_file && !console.is_mute()) {
    // From the checkpoint, which has the best epoch's weights.
    Run saved(for_export({.checkpoint = {.weights = options.run.checkpoint.save}}),
              Run::Purpose::inference, console.notifier());
    write_pilot(saved, *options.pilot_file, document, console);
  }
  document.write(console);
  return stop_requested().value_or(ExitCode::done);
}

}  // namespace enginebench::cli
