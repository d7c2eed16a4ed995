// What someone sees who types only the program's name.
#include "runtime/host/stop_signal.h"
#include "runtime/training/step_rates.h"
#include "tools/cli/bench_printer.h"
#include "tools/cli/commands.h"
#include "tools/cli/run_summary.h"
#include "tools/doctor/examination.h"
#include "tools/doctor/tables.h"

namespace enginebench::cli {
namespace {

constexpr double kSeconds = 5;

constexpr std::string_view kNextCommands = R"(
Next:
  enginebench score                    scores this host in about a minute
  enginebench doctor --python=python3  checks your PyTorch, TensorFlow or JAX
  enginebench train --help             shows how to train on your own data)";

// Bench's own lines, but only one a second.
class BriefPrinter final : public BenchObserver {
 public:
  BriefPrinter(BenchPrinter& printer, Console& console) : printer_(printer), console_(console) {}

  void started(int64_t /*steps*/) override { catch_stop_signals(); }
  void progressed(int64_t /*steps*/, double seconds, double expected_seconds) override {
    console_.progress(seconds / expected_seconds);
  }
  void warmed_up() override { printer_.warmed_up(); }
  void step_done(const StepLine& line) override {
    if (since_line_.seconds() < 1) return;
    since_line_ = {};
    printer_.step_done(line);
  }

 private:
  BenchPrinter& printer_;
  Console& console_;
  Stopwatch since_line_;
};

// Returns its GFLOP/s.
double time_mnist(const Options& options, Console& console) {
  Run run(options.run, Run::Purpose::benchmark, console.notifier());
  console.field("Model", fmt::format("{}, trained for {:g} seconds on synthetic data",
                                     run.spec().model.name, kSeconds));
  show_device(run.device(), options.run, false, console);
  BenchPrinter printer(options, run, console);
  BriefPrinter brief(printer, console);
  BenchOptions timing;
  timing.timing = {.steps = kMostKeptSteps,
                   .warmup_steps = 100,
                   .display_every = 100,
                   .max_seconds = kSeconds,
                   .max_warmup_seconds = 0.5};
  const BenchResult result = run.bench(timing, std::nullopt, brief);
  console.end_progress();
  if (result.steps > 0) printer.total(result, ReplicaSummary(run.session()));
  return result.images_per_sec * static_cast<double>(run.session().main_step().flops_per_example) /
         1e9;
}

}  // namespace

ExitCode first_run(const Options& options, Console& console) {
  const double gflops = time_mnist(options, console);
  if (const auto stop = stop_requested()) return *stop;
  doctor::Examination request{options.run.device, MemoryBudget()};
  request.progress = [&](double share) { console.progress(share); };
  request.device.gpu.warn = console.notifier();
  const doctor::Facts facts = doctor::examine(request);
  if (const auto stop = stop_requested()) return *stop;
  const std::vector<doctor::Finding> faults = doctor::without_infos(doctor::judge(facts));
  const bool on_gpu = !facts.gpu.name.empty();
  const double share = gflops / doctor::ceiling_of(facts, options.run.device.precision);
  console.line("\nIs that good? {} It is {:.0f}% of the most that this {} can compute{}.",
               faults.empty()                                    ? "Yes."
               : faults[0].severity == doctor::Severity::problem ? "No."
                                                                 : "It could be better.",
               100 * share, on_gpu ? "GPU" : "CPU",
               share < 0.25 && faults.empty() ? ",\nas so small a model cannot keep it busy" : "");
  console.line("{}{}", doctor::verdict_on(faults), doctor::findings_text(faults));
  console.line("{}", kNextCommands);
  return ExitCode::done;
}

}  // namespace enginebench::cli
