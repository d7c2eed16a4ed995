#include "runtime/host/stop_signal.h"
#include "tools/cli/commands.h"
#include "tools/cli/flag_value.h"
#include "tools/cli/gate.h"
#include "tools/results/published.h"
#include "tools/results/rerun.h"

namespace enginebench::cli {
namespace {

using Side = RunGroups;

Side read_side(const std::filesystem::path& files, bool may_have_no_run = false) {
  Side side;
  for (const std::filesystem::path& file : FlagValue("", files.native()).paths()) {
    const Json result = read_result(file);
    add_runs(result, file.string(), side);
    if (!may_have_no_run) require_a_run(result, file.string());
  }
  return side;
}

ExitCode compare_with_published(const Options& options, ResultDocument& document,
                                Console& console) {
  const Side ours = read_side(options.files.front());
  for (const std::string& note : ours.notes) console.note(printable(note));
  document["comparisons"] = Json::array();
  document["notes"] = ours.notes;
  document["published"] = published_results(ours.list);
  show_table(published_table(document["published"]), options, console);
  if (options.format == TableFormat::csv) return ExitCode::done;
  console.line(
      "\nThe batch is for each GPU. Ratios are given where precision and GPUs agree, for A's best "
      "run.\n"
      "Before TensorFlow 1.10, tf_cnn_benchmarks applied no dropout.");
  return ExitCode::done;
}

ExitCode compare_commands(const Options& options, ResultDocument& document, Console& console) {
  Repetition repetition(options, 10, console);
  const auto [a, b] = run_in_turns(options.compare.turns, [&](int64_t done, const auto& sides) {
    return repetition.goes_on(done, [&] { return compare_groups(sides[0], sides[1], true, 0); });
  });
  return judge_sides(a, b, true, &repetition, options, document, console);
}

// The flags for each different run in the baseline, with the user's after them.
std::vector<std::vector<std::string>> runs_to_repeat(const Json& baseline, const std::string& name,
                                                     const std::vector<std::string>& more) {
  if (baseline.at("command") == "score")
    throw bad_input("{0} is a score; use score --baseline={0}", name);
  std::vector<std::vector<std::string>> runs;
  for (const Json* run : runs_of(baseline, name)) {
    std::vector<std::string> flags = flags_of_run(*run);
    const bool names_model = std::ranges::any_of(
        flags, [](const std::string& flag) { return flag.starts_with("--model="); });
    const char* lacking = !names_model                      ? "--model=FILE"
                          : !run->value("synthetic", true)  ? "--data_dir=PATH"
                          : run->contains("frozen_tensors") ? "--freeze=PATTERN"
                                                            : nullptr;
    if (lacking != nullptr && more.empty())
      throw bad_input(
          "{} was run with a flag that it does not record; add that at the end, as in -- {}", name,
          lacking);
    flags.insert(flags.end(), more.begin(), more.end());
    if (std::ranges::count(runs, flags) == 0) runs.push_back(std::move(flags));
  }
  return runs;
}

ExitCode compare_with_baseline(const Options& options, ResultDocument& document, Console& console) {
  const std::string name = options.compare.baseline.value().string();
  const Json baseline = read_result(name);
  const auto runs =
      reading(name, [&] { return runs_to_repeat(baseline, name, options.compare.turns.flags); });
  const Side a = baseline_runs(baseline, name, options.compare.fail_if_slower, console.notifier());
  Side b;
  Repetition repetition(options, 5, console);
  int64_t done = 0;
  do {
    for (const std::vector<std::string>& flags : runs) {
      const Json run = run_bench(flags);
      if (run.is_null()) break;
      add_runs(run, "this run", b);
    }
  } while (repetition.goes_on(++done, [&] { return compare_groups(a, b, false, 0); }));
  if (b.list.empty())
    throw Error(stop_requested().value(), "stopped before the first run had ended");
  return judge_sides(a, b, false, &repetition, options, document, console);
}

ExitCode compare_files(const Options& options, ResultDocument& document, Console& console) {
  const Side a = read_side(options.files[0]);
  const Side b = read_side(options.files[1], options.compare.fail_if_slower.has_value());
  return judge_sides(a, b, false, nullptr, options, document, console);
}

}  // namespace

ExitCode compare_command(const Options& options, Console& console) {
  const auto compare = options.compare.published  ? compare_with_published
                       : options.compare.baseline ? compare_with_baseline
                       : options.files.empty()    ? compare_commands
                                                  : compare_files;
  ResultDocument document(options);
  const ExitCode code = compare(options, document, console);
  document.print_and_write(console);
  return code;
}

}  // namespace enginebench::cli
