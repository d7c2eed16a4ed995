#include "runtime/files/atomic_file.h"
#include "runtime/host/installation.h"
#include "runtime/host/stop_signal.h"
#include "tools/cli/commands.h"
#include "tools/cli/gate.h"
#include "tools/cli/sweep_plan.h"
#include "tools/results/sweep_file.h"

namespace enginebench::cli {

ExitCode sweep_command(const Options& options, Console& console) {
  const int64_t repeats = options.repeats.value_or(3);
  Sweep sweep(plan_sweep(options.sweep, model_of_checkpoint(options.sweep)), repeats);
  if (options.run.checkpoint.resume) {
    resume_sweep(sweep, options.json.value(), host_json(), console.notifier());
  } else if (options.json.value_or("-") != "-") {
    keep_unfinished_sweep(*options.json, console.notifier());
  }

  ResultDocument document(options);
  document["suite"] =
      options.sweep.suite ? Json(kSuiteNames[static_cast<size_t>(*options.sweep.suite)]) : Json();
  document["repeats"] = repeats;
  const auto update = [&] {
    document["rows"] = sweep.rows_json();
    document["runs"] = sweep.runs_json();
  };
  const auto save = [&](double share_done) {
    console.progress(share_done);
    if (!options.json || options.json == "-" || is_stream(*options.json)) return;
    update();
    document.write(console);
  };
  catch_stop_signals();
  console.progress(0);
  sweep.run(own_program(),
            {save, [&](const std::string& warning) { console.note("warning: " + warning); }});
  update();

  const Json& rows = document["rows"];
  if (options.format != TableFormat::json)
    show_table(sweep_table(rows, options.format == TableFormat::csv), options, console);
  if (options.format == TableFormat::json && options.json != "-") console.json(document.text());
  // A stop before the first run must not replace an older file with an empty one.
  if (!stop_requested() || options.json == "-") document.write(console);
  if (stop_requested() && options.json && options.json != "-")
    console.note("stopped; the same command with --resume goes on");
  return stop_requested().value_or(sweep.total_failure().value_or(ExitCode::done));
}

}  // namespace enginebench::cli
