#include "runtime/host/stop_signal.h"
#include "tools/cli/bench_printer.h"
#include "tools/cli/commands.h"
#include "tools/cli/dry_run.h"
#include "tools/cli/result_document.h"
#include "tools/cli/run_summary.h"
#include "tools/doctor/roofs.h"
#include "tools/doctor/tables.h"
#include "tools/results/latencies.h"

namespace enginebench::cli {
namespace {

// The result counts for more, and the model may have left no room on a card.
void add_roofline(const Run& run, ResultDocument& document, Console& console) {
  try {
    if (const auto roofs = doctor::measure_roofs(run.backend(), run.budget()))
      document["roofline"] = {{"gflops", roofs->gflops}, {"gb_per_sec", roofs->gb_per_sec}};
  } catch (const Error& error) {
    console.note(fmt::format("the result has no roofline: {}", error.what()));
  }
}

}  // namespace

ExitCode bench_command(const Options& options, Group* group, Console& console) {
  const bool scores = options.tf.eval;
  const bool infers = scores || options.runs_checkpoint;
  Run run(options.run, infers ? Run::Purpose::inference : Run::Purpose::benchmark,
          console.notifier(), group);
  const std::vector<doctor::Finding> warnings = warn_of_host(run, group != nullptr, console);
  const auto require_classifier = [&] {
    if ((options.bench.scores_training || scores) && !run.spec().recipe.classifies())
      throw bad_input(
          "{} is no classifier; {}", run.spec().model.name,
          scores ? "enginebench eval gives its loss" : "leave out --print_training_accuracy");
  };
  if (!run.spec().model.is_imported) require_classifier();  // else the data has yet to say
  std::optional<Examples> data;
  if (!options.data.empty()) {
    DataOptions wanted = data_options(options, console);
    wanted.checks_photos = scores;  // ImageNet's training part would take hours
    data = run.load_examples(wanted, infers ? Wanted::validation_or_any : Wanted::train,
                             Mode::evaluate);
    console.end_progress();
  }
  require_classifier();
  if (run.only_plans()) {
    report_dry_run(options, run, run.plan_bench(options.bench, data), console);
    return ExitCode::done;
  }

  BenchPrinter printer(options, run, console);
  const BenchResult result = run.bench(options.bench, data, printer);
  if (result.steps == 0) {
    run.save();
    console.require_written();
    throw Error(
        *stop_requested(),
        fmt::format("stopped before the first timed step; the warm-up ran at {:.2f} images/sec",
                    result.warmup_images_per_sec));
  }
  const Session& session = run.session();
  const ReplicaSummary summary(session);
  printer.total(result, summary);
  run.tell_of_data();
  run.save();

  const TimingOptions& timing = options.bench.timing;
  ResultDocument document(options);
  document.add_run(run.device(), session, finish_measuring(run, options, console));
  document.add_replicas(summary);
  document["synthetic"] = !data;
  if (data) document.add_data(run.report());
  if (scores) {
    document["top_1_accuracy"] = result.top_1_sum / static_cast<double>(result.steps);
    document["top_5_accuracy"] = result.top_5_sum / static_cast<double>(result.steps);
  }
  document["distortions"] = data && session.recipe().augmentations.distortions;
  document["forward_only"] = options.bench.forward_only;
  document["num_batches"] = result.planned_steps;
  document["num_warmup_batches"] = timing.warmup_steps;
  if (timing.max_seconds) document["max_seconds"] = *timing.max_seconds;
  if (timing.max_warmup_seconds) document["max_warmup_seconds"] = *timing.max_warmup_seconds;
  document["warnings"] = doctor::findings_json(warnings);
  document["loss_type"] = loss_title(session.recipe());
  document["flops_per_image"] = session.main_step().flops_per_example;
  document["images_per_sec"] = result.images_per_sec;
  if (session.spec().model.takes_tokens())
    document["tokens_per_sec"] = result.images_per_sec * tokens_in_an_example(session.spec());
  if (result.latency) document["latency_ms"] = latency_json(*result.latency);
  if (options.json) {
    document["step_seconds"] = result.step_seconds;
    document["losses"] = result.losses;
  }
  // Replicas would measure each other.
  if (options.json && options.run.profile && group == nullptr && !stop_requested())
    add_roofline(run, document, console);
  document.write(console);
  return stop_requested().value_or(ExitCode::done);
}

}  // namespace enginebench::cli
