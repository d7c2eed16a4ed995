#include <cmath>

#include "runtime/stop_signal.h"
#include "tools/cli/bench_printer.h"
#include "tools/cli/commands.h"
#include "tools/cli/result_document.h"

namespace enginebench::cli {
namespace {

int64_t timed_steps(const Options& options, const Session& session) {
  if (!options.num_epochs) return options.num_batches.value_or(options.bench.steps);
  const double steps = *options.num_epochs * static_cast<double>(session.model().dataset_size) /
                       static_cast<double>(session.batch());
  return static_cast<int64_t>(std::min<double>(std::ceil(steps), INT32_MAX));
}

}  // namespace

ExitCode bench_command(const Options& options, Console& console) {
  Invocation run(options, console);
  if (options.print_accuracy && !run.model().classifies()) {
    throw bad_input("{} is no classifier; leave out --print_training_accuracy", run.model().name);
  }
  std::optional<Examples> data;
  if (!options.data.empty()) data = load_examples(run.data_request(), Wanted::train, true);
  if (data) run.set_training_examples(data->count());
  const auto kind_at = [&](int64_t batch) {
    return StepKind{options.forward_only ? Mode::predict : Mode::train, batch,
                    data ? data->input_type() : DType::f32, options.print_accuracy};
  };
  Session session = run.open_session([&](int64_t batch) { return std::vector{kind_at(batch)}; });
  const StepKind kind = kind_at(session.batch());
  const auto feed =
      data ? make_cycling_feed(*data, kind, options.seed)
           : make_synthetic_feed(run.model(), kind, *session.main_step().executable, options.seed);

  BenchOptions bench = options.bench;
  bench.steps = timed_steps(options, session);
  BenchPrinter printer(options, session, console);
  catch_stop_signals();
  printer.header(run.backend(), bench.steps);
  const BenchResult result = run_bench(session, kind, *feed, bench, printer);
  if (result.step_seconds.empty()) {
    throw Error(
        *stop_requested(),
        fmt::format("stopped before the first timed step; the warm-up ran at {:.2f} images/sec",
                    result.warmup_images_per_sec));
  }
  printer.total(result);
  if (options.train.save) save_checkpoint(session, *options.train.save);

  ResultDocument document(options);
  document.add_run(run.backend(), session, run.show_profile(session));
  document["synthetic"] = !data;
  document["forward_only"] = options.forward_only;
  document["num_batches"] = bench.steps;
  document["num_warmup_batches"] = options.bench.warmup_steps;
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
