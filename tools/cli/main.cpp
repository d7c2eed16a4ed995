#include <csignal>

#include "core/names.h"
#include "runtime/host/host_facts.h"
#include "runtime/host/stop_signal.h"
#include "tools/cli/arguments.h"
#include "tools/cli/commands.h"
#include "tools/cli/help.h"
#include "tools/cli/output_paths.h"
#include "tools/cli/replica_setup.h"
#include "tools/cli/tf_flags.h"

namespace enginebench::cli {
namespace {

// `group` outlives the run, so that a failure can end the other ranks.
ExitCode run(std::span<const std::string_view> arguments, std::unique_ptr<Group>& group) {
  Options options = parse_arguments(arguments);
  if (json_takes_stdout(options)) options.json = "-";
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
  group = start_replicas(options, console);
  if (group) {
    stop_only_by_agreement();
    settle_rank(*group, options, console);
  }
  if (!group || group->rank() == 0) {
    make_train_dir(options);
    check_output_paths(options, console);
  }
  if (!options.flags_without_effect.empty()) {
    console.note("these flags of tf_cnn_benchmarks have no effect here: " +
                 join(options.flags_without_effect));
  }
  constexpr std::array<decltype(&bench_command), kCommandNames.size()> kCommands = {
      bench_command,  train_command,  eval_command,  predict_command,
      export_command, doctor_command, sweep_command, compare_command,
      report_command, verify_command, models_command};
  const ExitCode code = kCommands[static_cast<size_t>(options.command)](options, console);
  console.require_written();
  return code;
}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return unavailable("out of memory; use a smaller --batch_size or less data");
  } catch (const std::filesystem::filesystem_error& error) {
    return {ExitCode::bad_input, error.what()};
  } catch (const std::exception& error) {
    return {ExitCode::unavailable, error.what()};
  }
}

ExitCode run_and_report(std::span<const std::string_view> arguments) {
  std::unique_ptr<Group> group;
  try {
    const ExitCode code = run(arguments, group);
    if (group) group->leave();
    return code;
  } catch (const std::exception&) {
    const Error error = current_error();
    if (group) group->fail(error);
    std::fprintf(stderr, "enginebench: error: %s\n", error.what());
    return error.code();
  }
}

}  // namespace
}  // namespace enginebench::cli

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on file size then fails the write, as a full disk does
  const std::vector<std::string_view> arguments(argv + std::min(argc, 1), argv + argc);
  return static_cast<int>(enginebench::cli::run_and_report(arguments));
}
