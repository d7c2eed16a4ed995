#include <csignal>

#include "core/names.h"
#include "runtime/host/host_facts.h"
#include "runtime/host/stop_signal.h"
#include "tools/cli/arguments.h"
#include "tools/cli/bench_series.h"
#include "tools/cli/commands.h"
#include "tools/cli/help.h"
#include "tools/cli/known_error.h"
#include "tools/cli/openmp_binding.h"
#include "tools/cli/output_paths.h"
#include "tools/cli/pilot_options.h"
#include "tools/cli/tf_flags.h"

namespace enginebench::cli {
namespace {

// The flags that every rank must have alike. What files hold is compared once they are read.
std::map<std::string, std::string> shared_settings(const Options& options) {
  const std::set<std::string> own = {"threads",     "num_intra_threads",
                                     "gpu_indices", "memory_limit",
                                     "json",        "profile",
                                     "data_dir",    "tub",
                                     "init_from",   "save",
                                     "train_dir",   "pin_threads",
                                     "checkpoint",  "plan_cache",
                                     "trace",       "label",
                                     "config"};
  std::map<std::string, std::string> settings = {
      {"the command", std::string(name_of(options.command))}, {"the version", ENGINEBENCH_VERSION}};
  for (const Setting& setting : options.settings) {
    if (!own.contains(setting.name)) settings["--" + setting.name] = setting.value;
  }
  if (options.run.model.folder) settings["--model"] = "a folder";
  if (options.run.model.onnx) settings["--model"] = "an ONNX file";
  if (options.run.checkpoint.save) settings["--save"] = "a file";
  return settings;
}

ExitCode dispatch(const Options& options, Group* group, Console& console) {
  switch (options.command) {
    case Command::bench:
      break;
    case Command::train:
      return train_command(options, group, console);
    case Command::eval:
      return eval_command(options, console);
    case Command::predict:
      return predict_command(options, console);
    case Command::export_model:
      return export_command(options, console);
    case Command::doctor:
      return doctor_command(options, console);
    case Command::sweep:
      return sweep_command(options, console);
    case Command::compare:
      restore_openmp_binding();
      return compare_command(options, console);
    case Command::report:
      return report_command(options, console);
    case Command::verify:
      return verify_command(options, console);
    case Command::models:
      return models_command(options, console);
    case Command::score:
      return score_command(options, console);
  }
  return options.repeats ? repeated_bench(options, console)
                         : bench_command(options, group, console);
}

// `group` outlives the run, so that a failure can end the other ranks.
ExitCode run(std::span<const std::string_view> arguments, std::unique_ptr<Group>& group) {
  Options options = with_json_on_stdout(parse_arguments(arguments));
  Console console(options.json == "-" || options.format == TableFormat::json);
  if (options.help || options.help_tf_flags) {
    fmt::print("{}", options.help ? help_text(options) : tf_flags_page());
    return ExitCode::done;
  }
  if (options.version) {
    fmt::print("enginebench {} (oneDNN {})\n", ENGINEBENCH_VERSION,
               collect_host_facts().libraries.at("onednn"));
    return ExitCode::done;
  }
  if (arguments.empty() && console.shows_results_on_terminal()) return first_run(options, console);
  options = with_pilot_options(std::move(options), console);
  if (options.finds_batch) options = with_fastest_batch(options, console);
  // Each repeat starts its own.
  if (!options.repeats) group = start_replicas(options.run.replicas, console.notifier());
  if (group) {
    stop_only_by_agreement();
    Replicas(group.get())
        .require_same(shared_settings(options), "start all ranks with the same flags");
    if (group->rank() > 0) console.mute();
  }
  if (!group || group->rank() == 0) {
    make_train_dir(options);
    check_output_paths(options, console.notifier());
  }
  if (!options.tf.without_effect.empty()) {
    console.note("these flags of tf_cnn_benchmarks have no effect here: " +
                 join(options.tf.without_effect));
  }
  const ExitCode code = dispatch(options, group.get(), console);
  console.require_written();
  return code;
}

ExitCode run_and_report(std::span<const std::string_view> arguments) {
  std::unique_ptr<Group> group;
  try {
    const ExitCode code = run(arguments, group);
    if (group) group->leave();
    return code;
  } catch (const std::exception& failure) {
    const Error error =
        known_error(std::current_exception()).value_or(unavailable("{}", failure.what()));
    if (group) group->fail(error);
    std::fprintf(stderr, "enginebench: error: %s\n", error.what());
    return error.code();
  }
}

}  // namespace
}  // namespace enginebench::cli

[[gnu::section(".preinit_array"), gnu::used]] static constexpr auto* kBeforeLibraries =
    enginebench::cli::hide_openmp_binding;

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on file size then fails the write, as a full disk does
  const std::vector<std::string_view> arguments(argv + std::min(argc, 1), argv + argc);
  return static_cast<int>(enginebench::cli::run_and_report(arguments));
}
