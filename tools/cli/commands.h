#pragma once

#include "core/error.h"
#include "tools/cli/console.h"
#include "tools/cli/options.h"

namespace enginebench::cli {

// `group` is null for one replica.
ExitCode bench_command(const Options& options, Group* group, Console& console);
ExitCode train_command(const Options& options, Group* group, Console& console);

ExitCode eval_command(const Options& options, Console& console);
ExitCode predict_command(const Options& options, Console& console);
ExitCode export_command(const Options& options, Console& console);
ExitCode score_command(const Options& options, Console& console);
ExitCode doctor_command(const Options& options, Console& console);
ExitCode sweep_command(const Options& options, Console& console);
ExitCode compare_command(const Options& options, Console& console);
ExitCode report_command(const Options& options, Console& console);
ExitCode verify_command(const Options& options, Console& console);
ExitCode models_command(const Options& options, Console& console);

// For a terminal, and no arguments.
ExitCode first_run(const Options& options, Console& console);

}  // namespace enginebench::cli
