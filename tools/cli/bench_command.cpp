#include <cmath>

#include "runtime/host/stop_signal.h"
#include "runtime/training/agreement.h"
#include "tools/cli/bench_printer.h"
#include "tools/cli/commands.h"
#include "tools/cli/result_document.h"
#include "tools/doctor/tables.h"

namespace enginebench::cli {
namespace {

// Steps from a --train_dir count, as they do in tf_cnn_benchmarks.
int64_t timed_steps(const Options& options, const Session& session) {
  int64_t steps = options.num_batches.value_or(options.bench.steps);
  if (options.num_epochs) {
    const double examples = *options.num_epochs * static_cast<double>(session.model().dataset_size);
    steps = static_cast<int64_t>(std::min<double>(
        std::ceil(examples / static_cast<double>(session.global_batch())), INT32_MAX));
  }
  if (steps > session.steps_trained()) return steps - session.steps_trained();
  throw bad_input(
      "{} has been trained for {} steps, which count towards --num_batches; raise that, or use "
      "another --train_dir",
      options.save->string(), session.steps_trained());
}

// Only a benchmark's own checkpoint, on the same data, is simply continued.
void prepare_to_save(Invocation& run, const Session& session, const std::string& data,
                     Console& console) {
  const Checkpoint* resumed = run.resumed();
  const bool is_a_benchmarks = resumed != nullptr && !resumed->metadata("training");
  if (is_a_benchmarks && resumed->metadata(kDataKey).value_or(data) != data)
    console.note(
        fmt::format("warning: {} was trained on other data than this run's", resumed->path()));
  if (!is_a_benchmarks || resumed->metadata(kDataKey) != data) {
    if (const auto note = run.writer()->keep_present_file()) console.note(*note);
  }
  run.writer()->require_room(session, false, false);
}

}  // namespace

ExitCode bench_command(const Options& options, Console& console) {
  Invocation run(options, console);
  if ((options.print_accuracy || options.eval) && !run.model().classifies()) {
    throw bad_input(
        "{} is no classifier; {}", run.model().name,
        options.eval ? "enginebench eval gives its loss" : "leave out --print_training_accuracy");
  }
  std::optional<Examples> data;
  if (!options.data.empty()) {
    DataRequest request = run.data_request();
    request.checks_photos = options.eval;  // ImageNet's training part would take hours
    const Wanted part = options.eval ? Wanted::validation_or_any : Wanted::train;
    data = load_examples(request, part, true);
    run.adopt(*data);
    run.set_training_examples(data->count());
  }
  const auto kind_at = [&](int64_t batch) {
    return StepKind{options.forward_only ? Mode::predict : Mode::train, batch,
                    data ? data->input_type() : DType::f32, options.print_accuracy};
  };
  Session session =
      run.open_session(run.plan([&](int64_t batch) { return std::vector{kind_at(batch)}; }));
  if (run.resumed() != nullptr) run.resumed()->restore(session);
  require_same_start(session, {data.value_or(Examples()), {}});
  if (data) run.cache({*data, {}}, session);
  const StepKind kind = kind_at(session.batch());
  const auto feed =
      data ? make_cycling_feed(*data, kind, options.seed, run.model().replication)
           : make_synthetic_feed(run.model(), kind, *session.main_step().executable, options.seed);

  BenchOptions bench = options.bench;
  bench.steps = timed_steps(options, session);
  bench.scores_every_step = options.eval;
  const std::string trained_on =
      data && options.save ? fingerprint_text(data->fingerprint()) : kSyntheticData;
  if (options.save) prepare_to_save(run, session, trained_on, console);
  BenchPrinter printer(options, session, console);
  catch_stop_signals();
  printer.header(run.backend(), run.report(), bench.steps);
  const BenchResult result = run_bench(session, kind, *feed, bench, printer);
  const auto save = [&] {
    if (options.save) run.writer()->save(session, {{kDataKey, trained_on}});
  };
  if (result.step_seconds.empty()) {
    save();
    console.require_written();
    throw Error(
        *stop_requested(),
        fmt::format("stopped before the first timed step; the warm-up ran at {:.2f} images/sec",
                    result.warmup_images_per_sec));
  }
  const ReplicaSummary summary(session);
  printer.total(result, summary);
  run.tell_of_data();
  save();

  ResultDocument document(options);
  document.add_run(run.backend(), session, run.show_profile(session));
  document.add_replicas(summary);
  document["synthetic"] = !data;
  if (data) document.add_data(run.report());
  if (options.eval) {
    document["top_1_accuracy"] = result.top_1_sum / static_cast<double>(result.step_seconds.size());
    document["top_5_accuracy"] = result.top_5_sum / static_cast<double>(result.step_seconds.size());
  }
  document["distortions"] = data && options.train.augmentations.distortions;
  document["forward_only"] = options.forward_only;
  document["num_batches"] = bench.steps;
  document["num_warmup_batches"] = options.bench.warmup_steps;
  if (bench.max_seconds) document["max_seconds"] = *bench.max_seconds;
  if (bench.max_warmup_seconds) document["max_warmup_seconds"] = *bench.max_warmup_seconds;
  document["warnings"] = doctor::findings_json(run.warnings());
  document["loss_type"] = loss_title(run.model());
  document["flops_per_image"] = session.main_step().flops_per_example;
  document["images_per_sec"] = result.images_per_sec;
  if (options.json) {
    document["step_seconds"] = result.step_seconds;
    document["losses"] = result.losses;
  }
  document.write(console);
  return stop_requested().value_or(ExitCode::done);
}

}  // namespace enginebench::cli
