#include "tools/cli/bench_printer.h"

#include <fmt/format.h>

#include "runtime/host/resources.h"
#include "tools/cli/data_summary.h"
#include "tools/cli/invocation.h"

namespace enginebench::cli {

const char* loss_title(const Model& model) {
  return model.reports_weight_decay ? "total_loss" : "base_loss";
}

void BenchPrinter::header(const Backend& backend, const DataReport& report, int64_t steps) {
  const Model& model = session_.model();
  const double epochs = static_cast<double>(steps) * static_cast<double>(session_.global_batch()) /
                        static_cast<double>(model.dataset_size);
  console_.field("TensorFlow", "none (enginebench " ENGINEBENCH_VERSION ")");
  console_.field("Model", model.header_name.empty() ? model.name : model.header_name);
  console_.field("Dataset", options_.data.empty()
                                ? model.dataset + " (synthetic)"
                                : fmt::format("{} examples from --data_dir", model.dataset_size));
  console_.field("Mode", options_.eval           ? "evaluation"
                         : options_.forward_only ? "forward only"
                                                 : "training");
  console_.field("SingleSess", "False");
  console_.field("Batch size", fmt::format("{} global", session_.global_batch()));
  console_.line("{:13}{} per device", "", session_.batch());
  console_.field("Num batches", std::to_string(steps));
  console_.field("Num epochs", fmt::format("{:.2f}", epochs));
  const bool uses_mpi = options_.variable_update == VariableUpdate::horovod;
  const std::string device = backend.describe().device == "gpu" ? "gpu" : "cpu";
  std::vector<std::string> devices(session_.replicas().size());
  for (size_t rank = 0; rank < devices.size(); ++rank)
    devices[rank] = fmt::format("'{}/{}:{}'", uses_mpi ? "horovod" : "", device, rank);
  console_.field("Devices", fmt::format("[{}]", fmt::join(devices, ", ")));
  console_.field("NUMA bind", "False");
  console_.field("Data format", options_.data_format);
  console_.field("Optimizer", name_of(model.optimizer.kind));
  console_.field("Variables", name_of(options_.variable_update));
  if (options_.variable_update == VariableUpdate::replicated)
    console_.field("AllReduce", device == "gpu" && devices.size() > 1 ? "nccl" : "None");
  if (uses_mpi) console_.field("Horovod on", device);
  show_data(report, console_);
  show_device(backend, options_, console_);
  console_.line("==========\nGenerating training model\nInitializing graph\nRunning warm up");
}

void BenchPrinter::progressed(int64_t steps_done, double seconds, double expected_seconds) {
  // A short step's first run is mostly page faults, and says little about the rest.
  constexpr double kTellingStep = 0.05;
  constexpr double kLongRun = 10;
  if (steps_done == 1 && seconds >= kTellingStep && expected_seconds >= kLongRun) {
    console_.note(
        fmt::format("the first step took {:.2f} s, so this run will take about {}; {} shorten it",
                    seconds, format_duration(expected_seconds),
                    options_.bench.max_seconds ? "a lower --max_seconds and --num_warmup_batches"
                                               : "--max_seconds=S and --num_warmup_batches=N"));
  }
  console_.progress(seconds / expected_seconds);
}

void BenchPrinter::warmed_up() {
  if (options_.profile) session_.main_step().executable->start_profiling();
  if (options_.eval) return;
  const bool accuracies =
      session_.model().classifies() && !session_.main_step().prediction_outputs.empty();
  console_.line("Done warm up\nStep\tImg/sec\t{}{}", loss_title(session_.model()),
                accuracies ? "\ttop_1_accuracy\ttop_5_accuracy" : "");
}

void BenchPrinter::step_done(const StepLine& line) {
  if (options_.eval)
    return console_.line("{}\t{:.1f} examples/sec", line.step, line.images_per_sec);
  const auto& accuracy = line.top_1_and_5;
  console_.line("{}\timages/sec: {:.1f} +/- {:.1f} (jitter = {:.1f})\t{:.3f}{}", line.step,
                line.images_per_sec, line.uncertainty, line.jitter, line.loss,
                accuracy ? fmt::format("\t{:.3f}\t{:.3f}", accuracy->first, accuracy->second) : "");
}

void BenchPrinter::total(const BenchResult& result, const ReplicaSummary& summary) {
  if (options_.eval) {
    const auto steps = static_cast<double>(result.step_seconds.size());
    console_.line("Accuracy @ 1 = {:.4f} Accuracy @ 5 = {:.4f} [{} examples]",
                  result.top_1_sum / steps, result.top_5_sum / steps,
                  std::ssize(result.step_seconds) * session_.global_batch());
  }
  const auto flops = static_cast<double>(session_.main_step().flops_per_example);
  console_.line("{0:-<64}\ntotal images/sec: {1:.2f}\n{0:-<64}", "", result.images_per_sec);
  console_.field("GFLOP/s", fmt::format("{:.1f}", result.images_per_sec * flops / 1e9));
  summary.print(console_);
  if (session_.gpu_memory() > 0) {
    console_.field("GPU memory", format_bytes(session_.gpu_memory()));
    console_.field("Peak memory", format_bytes(summary.peak_memory) + " on the host");
    return;
  }
  console_.field("Peak memory", fmt::format("{} ({} predicted)", format_bytes(summary.peak_memory),
                                            format_bytes(summary.expected_memory)));
}

}  // namespace enginebench::cli
