#include "runtime/host/resources.h"
#include "runtime/stop_signal.h"
#include "tools/cli/commands.h"
#include "tools/cli/result_document.h"

namespace enginebench::cli {
namespace {

// Scripts written for tf_cnn_benchmarks parse these lines, so their text is fixed.
class BenchPrinter final : public BenchObserver {
 public:
  BenchPrinter(const Options& options, const Session& session, Console& console)
      : options_(options), session_(session), console_(console) {}

  void header(const Backend& backend, const Examples* data) {
    const Model& model = session_.model();
    const int64_t images = options_.bench.steps * session_.batch();
    const int64_t epoch = data != nullptr ? data->count() : model.dataset_size;
    console_.field("enginebench", ENGINEBENCH_VERSION);
    console_.field("Model", model.name);
    console_.field("Dataset", data != nullptr ? fmt::format("{} examples from --data_dir", epoch)
                                              : model.dataset + " (synthetic)");
    console_.field("Mode", options_.forward_only ? "forward only" : "training");
    console_.field("SingleSess", "False");
    console_.field("Batch size", fmt::format("{} global", session_.batch()));
    console_.line("{:13}{} per device", "", session_.batch());
    console_.field("Num batches", std::to_string(options_.bench.steps));
    console_.field("Num epochs",
                   fmt::format("{:.2f}", static_cast<double>(images) / static_cast<double>(epoch)));
    console_.field("Devices", "['/cpu:0']");
    console_.field("NUMA bind", "False");
    console_.field("Data format", "NHWC");
    console_.field("Optimizer", name_of(model.optimizer.kind));
    console_.field("Variables", "parameter_server");
    show_device(backend, options_, console_);
    console_.line("==========\nGenerating training model\nInitializing graph\nRunning warm up");
  }

  void warmed_up() override {
    const bool accuracies =
        session_.model().classifies() && !session_.main_step().prediction_outputs.empty();
    console_.line("Done warm up\nStep\tImg/sec\ttotal_loss{}",
                  accuracies ? "\ttop_1_accuracy\ttop_5_accuracy" : "");
    if (options_.profile) session_.main_step().executable->start_profiling();
  }

  void step_done(const StepLine& line) override {
    const auto& accuracy = line.top_1_and_5;
    console_.line(
        "{}\timages/sec: {:.1f} +/- {:.1f} (jitter = {:.1f})\t{:.3f}{}", line.step,
        line.images_per_sec, line.uncertainty, line.jitter, line.loss,
        accuracy ? fmt::format("\t{:.3f}\t{:.3f}", accuracy->first, accuracy->second) : "");
  }

  void total(const BenchResult& result) {
    const auto flops = static_cast<double>(session_.main_step().flops_per_example);
    console_.line("{0:-<64}\ntotal images/sec: {1:.2f}\n{0:-<64}", "", result.images_per_sec);
    console_.field("GFLOP/s", fmt::format("{:.1f}", result.images_per_sec * flops / 1e9));
    console_.field("Peak memory", format_bytes(peak_memory()));
  }

 private:
  const Options& options_;
  const Session& session_;
  Console& console_;
};

}  // namespace

ExitCode bench_command(const Options& options, Console& console) {
  const Invocation run(options, console);
  std::optional<Examples> data;
  if (!options.data.empty()) data = load_examples(run.data_request(), Wanted::train, true);
  const auto kind_at = [&](int64_t batch) {
    return StepKind{options.forward_only ? Mode::predict : Mode::train, batch,
                    data ? data->input_type() : DType::f32};
  };
  Session session = run.open_session([&](int64_t batch) { return std::vector{kind_at(batch)}; });
  const StepKind kind = kind_at(session.batch());
  const auto feed =
      data ? make_cycling_feed(*data, kind, options.seed)
           : make_synthetic_feed(run.model(), kind, *session.main_step().executable, options.seed);

  BenchPrinter printer(options, session, console);
  catch_stop_signals();
  printer.header(run.backend(), data ? &*data : nullptr);
  const BenchResult result = run_bench(session, kind, *feed, options.bench, printer);
  if (result.step_seconds.empty()) {
    throw Error(*stop_requested(), "stopped before the first timed step, so there is no result");
  }
  printer.total(result);
  if (options.train.save) save_checkpoint(session, *options.train.save);

  ResultDocument document(options);
  document.add_run(run.backend(), session, run.show_profile(session));
  document["synthetic"] = !data;
  document["forward_only"] = options.forward_only;
  document["num_batches"] = options.bench.steps;
  document["num_warmup_batches"] = options.bench.warmup_steps;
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
