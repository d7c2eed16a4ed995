#include "runtime/files/atomic_file.h"
#include "runtime/files/backup.h"
#include "runtime/host/installation.h"
#include "runtime/host/stop_signal.h"
#include "tools/cli/commands.h"
#include "tools/cli/result_document.h"
#include "tools/cli/sweep_plan.h"

namespace enginebench::cli {
namespace {

void resume(Sweep& sweep, const std::filesystem::path& path, Console& console) {
  if (!std::filesystem::exists(path))
    return console.note(fmt::format(
        "there is no {} to resume yet, so the sweep starts at the beginning", path.string()));
  const Json earlier = read_result(path);
  if (earlier["command"] != "sweep")
    throw bad_input("{} is no result of sweep, and would be lost; choose another --json",
                    path.string());
  reading(path.string(), [&] {
    const Json host = host_json();
    bool is_same = earlier.at("version") == ENGINEBENCH_VERSION;
    for (const char* key : {"cpu", "available_cores", "gpus"})
      is_same &= earlier.at("host").at(key) == host[key];
    if (!is_same) {
      throw bad_input(
          "{} is from another host or release, whose runs do not mix with these; choose another "
          "--json",
          path.string());
    }
    sweep.adopt(earlier, path.string());
  });
}

// A forgotten --resume must not cost the runs so far.
void keep_unfinished_sweep(const std::filesystem::path& path, Console& console) {
  const auto backup = next_backup_of(path);
  if (!backup) return;
  try {
    const Json rows = read_result(path).value("rows", Json::array());
    const auto is_unfinished = [](const Json& row) { return row.at("status") == "unfinished"; };
    if (std::none_of(rows.begin(), rows.end(), is_unfinished)) return;
  } catch (const std::exception&) {
    return;  // it is no sweep
  }
  make_backup(path, *backup);
  console.note(
      fmt::format("{} is an unfinished sweep, and is kept as {}; --resume goes on from one",
                  path.string(), backup->string()));
}

}  // namespace

ExitCode sweep_command(const Options& options, Console& console) {
  const int64_t repeats = options.repeats.value_or(3);
  Sweep sweep(plan_sweep(options), repeats);
  if (options.resume) {
    resume(sweep, options.json.value(), console);
  } else if (options.json.value_or("-") != "-") {
    keep_unfinished_sweep(*options.json, console);
  }

  ResultDocument document(options);
  document["suite"] =
      options.suite ? Json(kSuiteNames[static_cast<size_t>(*options.suite)]) : Json();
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
  if (options.format == TableFormat::csv) console.line("{}", as_csv(sweep_table(rows, true)));
  if (options.format == TableFormat::markdown) console.line("{}", as_markdown(sweep_table(rows)));
  if (options.format == TableFormat::table) console.line("{}", as_text(sweep_table(rows)));
  if (options.format == TableFormat::json && options.json != "-") console.json(document.text());
  // A stop before the first run must not replace an older file with an empty one.
  if (!stop_requested() || options.json == "-") document.write(console);
  if (stop_requested() && options.json && options.json != "-")
    console.note("stopped; the same command with --resume goes on");
  return stop_requested().value_or(sweep.total_failure().value_or(ExitCode::done));
}

}  // namespace enginebench::cli
