#include "tools/cli/bench_printer.h"

#include <fmt/ranges.h>

#include "runtime/host/resources.h"
#include "runtime/host/stop_signal.h"
#include "tools/cli/data_summary.h"
#include "tools/cli/run_summary.h"
#include "tools/results/latencies.h"

namespace enginebench::cli {

const char* loss_title(const Recipe& recipe) {
  return recipe.reports_weight_decay ? "total_loss" : "base_loss";
}

std::string total_lines(double images_per_sec) {
  return fmt::format("{0:-<64}\ntotal images/sec: {1:.2f}\n{0:-<64}", "", images_per_sec);
}

void BenchPrinter::started(int64_t steps) {
  catch_stop_signals();
  const Backend& backend = run_.backend();
  const auto& [model, recipe] = run_.spec();
  const double epochs = static_cast<double>(steps) *
                        static_cast<double>(run_.session().global_batch()) /
                        static_cast<double>(recipe.dataset_size);
  console_.field("TensorFlow", "none (enginebench " ENGINEBENCH_VERSION ")");
  console_.field("Model", model.zoo_options && model.name == "lenet" ? "lenet5" : model.name);
  console_.field("Dataset", options_.data.empty()
                                ? recipe.dataset + " (synthetic)"
                                : fmt::format("{} examples from --data_dir", recipe.dataset_size));
  console_.field("Mode", options_.tf.eval              ? "evaluation"
                         : options_.bench.forward_only ? "forward only"
                                                       : "training");
  console_.field("SingleSess", "False");
  console_.field("Batch size", fmt::format("{} global", run_.session().global_batch()));
  console_.line("{:13}{} per device", "", run_.session().batch());
  console_.field("Num batches", std::to_string(steps));
  console_.field("Num epochs", fmt::format("{:.2f}", epochs));
  const bool uses_mpi = options_.run.replicas.update == VariableUpdate::horovod;
  const std::string device = backend.describe().device == "gpu" ? "gpu" : "cpu";
  std::vector<std::string> devices(run_.session().replicas().size());
  for (size_t rank = 0; rank < devices.size(); ++rank)
    devices[rank] = fmt::format("'{}/{}:{}'", uses_mpi ? "horovod" : "", device, rank);
  console_.field("Devices", fmt::format("[{}]", fmt::join(devices, ", ")));
  console_.field("NUMA bind", "False");
  console_.field("Data format", options_.tf.data_format);
  console_.field("Optimizer", enginebench::name_of(recipe.optimizer.kind));
  console_.field("Variables", enginebench::name_of(options_.run.replicas.update));
  if (options_.run.replicas.update == VariableUpdate::replicated)
    console_.field("AllReduce", device == "gpu" && devices.size() > 1 ? "nccl" : "None");
  if (uses_mpi) console_.field("Horovod on", device);
  show_data(run_.report(), console_);
  if (run_.session().trains()) show_loss(run_, options_.run, "Loss", console_);
  show_device(run_.device(), options_.run, devices.size() > 1, console_);
  console_.line("==========\nGenerating training model\nInitializing graph\nRunning warm up");
}

void BenchPrinter::progressed(int64_t steps_done, double seconds, double expected_seconds) {
  // A short step's first run is mostly page faults, and says little about the rest.
  constexpr double kTellingStep = 0.05;
  constexpr double kLongRun = 10;
  if (steps_done == 1 && seconds >= kTellingStep && expected_seconds >= kLongRun) {
    console_.note(fmt::format(
        "the first step took {:.2f} s, so this run will take about {}; {} shorten it", seconds,
        format_duration(expected_seconds),
        options_.bench.timing.max_seconds ? "a lower --max_seconds and --num_warmup_batches"
                                          : "--max_seconds=S and --num_warmup_batches=N"));
  }
  console_.progress(seconds / expected_seconds);
}

void BenchPrinter::warmed_up() {
  run_.start_measuring();
  if (options_.tf.eval) return;
  const bool accuracies =
      run_.spec().recipe.classifies() && !run_.session().main_step().prediction_outputs.empty();
  console_.line("Done warm up\nStep\tImg/sec\t{}{}", loss_title(run_.spec().recipe),
                accuracies ? "\ttop_1_accuracy\ttop_5_accuracy" : "");
}

void BenchPrinter::step_done(const StepLine& line) {
  if (options_.tf.eval)
    return console_.line("{}\t{:.1f} examples/sec", line.step, line.images_per_sec);
  const auto& accuracy = line.top_1_and_5;
  console_.line("{}\timages/sec: {:.1f} +/- {:.1f} (jitter = {:.1f})\t{:.3f}{}", line.step,
                line.images_per_sec, line.uncertainty, line.jitter, line.loss,
                accuracy ? fmt::format("\t{:.3f}\t{:.3f}", accuracy->first, accuracy->second) : "");
}

void BenchPrinter::total(const BenchResult& result, const ReplicaSummary& summary) {
  if (options_.tf.eval) {
    const auto steps = static_cast<double>(result.steps);
    console_.line("Accuracy @ 1 = {:.4f} Accuracy @ 5 = {:.4f} [{} examples]",
                  result.top_1_sum / steps, result.top_5_sum / steps,
                  result.steps * run_.session().global_batch());
  }
  const auto flops = static_cast<double>(run_.session().main_step().flops_per_example);
  console_.line("{}", total_lines(result.images_per_sec));
  if (result.latency) console_.field("Latency", describe_latency(*result.latency));
  if (const int64_t batch = run_.session().batch(); result.latency && batch > 1)
    console_.line("{:13}for a batch of {}; --batch_size=1 times one example", "", batch);
  if (const double tokens = tokens_in_an_example(run_.spec()); tokens > 0)
    console_.field("Tokens/sec", fmt::format("{:.1f}", result.images_per_sec * tokens));
  console_.field("GFLOP/s", fmt::format("{:.1f}", result.images_per_sec * flops / 1e9));
  summary.print(console_);
  if (run_.session().memory().gpu > 0) {
    console_.field("GPU memory", format_bytes(run_.session().memory().gpu));
    console_.field("Peak memory", format_bytes(summary.peak_memory) + " on the host");
    return;
  }
  console_.field("Peak memory", fmt::format("{} ({} predicted)", format_bytes(summary.peak_memory),
                                            format_bytes(summary.expected_memory)));
}

}  // namespace enginebench::cli
