#include <csignal>

#include "core/names.h"
#include "tools/cli/arguments.h"
#include "tools/cli/commands.h"
#include "tools/cli/help.h"
#include "tools/cli/output_paths.h"
#include "tools/cli/tf_flags.h"

namespace enginebench::cli {
namespace {

ExitCode run(std::span<const std::string_view> arguments) {
  const Options options = parse_arguments(arguments);
  Console console(options.json == "-" || options.format == TableFormat::json);
  if (options.help || options.help_tf_flags) {
    fmt::print("{}", options.help ? help_text(options) : tf_flags_page());
    return ExitCode::done;
  }
  if (options.version) {
    fmt::print("enginebench {} (oneDNN {})\n", ENGINEBENCH_VERSION, onednn_version());
    return ExitCode::done;
  }
  make_train_dir(options);
  check_output_paths(options);
  if (!options.flags_without_effect.empty()) {
    console.note("these flags of tf_cnn_benchmarks have no effect here: " +
                 join(options.flags_without_effect));
  }
  constexpr std::array<decltype(&bench_command), kCommandNames.size()> kCommands = {
      bench_command,  train_command,  eval_command,  predict_command,
      export_command, doctor_command, sweep_command, compare_command,
      report_command, verify_command, models_command};
  return kCommands[static_cast<size_t>(options.command)](options, console);
}

int fail(ExitCode code, const char* message) {
  std::fprintf(stderr, "enginebench: error: %s\n", message);
  return static_cast<int>(code);
}

}  // namespace
}  // namespace enginebench::cli

int main(int argc, char** argv) {
  using enginebench::ExitCode;
  using enginebench::cli::fail;
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on file size then fails the write, as a full disk does
  try {
    const std::vector<std::string_view> arguments(argv + std::min(argc, 1), argv + argc);
    return static_cast<int>(enginebench::cli::run(arguments));
  } catch (const enginebench::Error& error) {
    return fail(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return fail(ExitCode::unavailable, "out of memory; use a smaller --batch_size or less data");
  } catch (const std::filesystem::filesystem_error& error) {
    return fail(ExitCode::bad_input, error.what());
  } catch (const std::exception& error) {
    return fail(ExitCode::unavailable, error.what());
  }
}
