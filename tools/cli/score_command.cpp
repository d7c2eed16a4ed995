#include "runtime/host/resources.h"
#include "runtime/host/stop_signal.h"
#include "tools/cli/arguments.h"
#include "tools/cli/commands.h"
#include "tools/cli/gate.h"
#include "tools/doctor/examination.h"
#include "tools/doctor/tables.h"
#include "tools/results/rerun.h"
#include "tools/score/measured_hosts.h"
#include "tools/score/scorecard.h"

namespace enginebench::cli {
namespace {

Json read_baseline_score(const std::string& name) {
  Json baseline = read_result(name);
  if (baseline["command"] != "score")
    throw bad_input(
        "{0} is no result of score; write one with score --json=FILE, or use compare "
        "--baseline={0}",
        name);
  if (baseline.value("suite_version", Json()) != score::kSuiteVersion)
    throw bad_input("{} is of another version of the suite than {}; take the baseline again", name,
                    score::kSuiteVersion);
  return baseline;
}

// The device is closed again, so that the timed runs find its cores and memory free.
score::Scorecard check_suite(const Options& options, ResultDocument& document, Console& console) {
  MemoryBudget(options.run.memory_limit)
      .require(score::bytes_of_a_check(options.run.device.precision),
               "checking the suite's numbers");
  const Device device = open_device(options.run.device, console.notifier());
  document.add_device(device);
  console.note("checking the suite's numbers, and then timing it; this takes about a minute");
  std::vector<Verdict> checks;
  for (const score::Part& part : score::kParts) {
    console.progress(static_cast<double>(checks.size()) / score::kParts.size());
    checks.push_back(score::check_part(part, *device.backend));
    return_freed_memory();
  }
  console.end_progress();
  return score::Scorecard(checks);
}

// A stop signal leaves the round out.
void run_round(const std::vector<std::string>& device_flags, Repetition& repetition,
               score::Scorecard& card) {
  std::vector<Json> runs;
  for (const score::Part& part : score::kParts) {
    std::vector<std::string> flags = device_flags;
    std::ranges::copy(score::bench_flags_of(part), std::back_inserter(flags));
    if (runs.emplace_back(run_bench(flags)).is_null()) return;
    repetition.show_progress(static_cast<double>(card.rounds()) +
                             static_cast<double>(runs.size()) / score::kParts.size());
  }
  card.add_round(runs);
}

RunGroups runs_in(const Json& result) {
  RunGroups runs;
  add_runs(result, "this run", runs);
  return runs;
}

void show_scores(const Json& result, const Options& options, Console& console) {
  const char* gap = options.format == TableFormat::markdown ? "\n" : "";
  if (result["verified"]) {
    console.line("Suite {} on {}, {} rounds. Every part's numbers agree with the reference.\n",
                 score::kSuiteVersion, hardware_of(result), text_of(result["repeats"]));
    show_table(score::parts_table(result), options, console);
    console.line("");
  }
  for (const std::string& line : score::score_lines(result)) console.line("{}{}", line, gap);
  if (!result["verified"])
    return console.line("Run enginebench verify to see which operations are wrong.");
  if (options.compare.baseline) return console.line("\nAgainst the baseline, which is A:\n");
  console.line("");
  show_table(score::standing_of(result), options, console);
}

ExitCode take_score(const Options& options, const std::optional<RunGroups>& baseline,
                    Console& console) {
  const Stopwatch watch;
  ResultDocument document(options);
  score::Scorecard card = check_suite(options, document, console);
  const std::string device = text_of(document["device"]);
  doctor::Examination request{options.run.device, MemoryBudget(options.run.memory_limit)};
  request.device.gpu.warn = console.notifier();
  const doctor::Facts facts = doctor::examine(request);
  const std::vector<doctor::Finding> findings = doctor::judge(facts);
  const auto fill_in = [&] {
    document.add(card.to_json(doctor::ceiling_of(facts, options.run.device.precision)));
    document["busy_host"] = card.met_other_work() || std::ranges::count(findings, "cpu_contention",
                                                                        &doctor::Finding::id) > 0;
    return document.whole();
  };

  std::vector<std::string> flags = flags_for_bench(options, {"max_seconds"});
  flags.push_back("--device=" + device);
  Repetition repetition(options, 5, console);
  for (bool goes_on = card.faults().empty(); goes_on;) {
    run_round(flags, repetition, card);
    if (card.rounds() == 0)
      throw Error(stop_requested().value(), "stopped before the first round had ended");
    goes_on = repetition.goes_on(card.rounds(), [&] {
      return compare_groups(baseline.value(), runs_in(fill_in()), false, 0);
    });
  }
  document["interrupted"] = stop_requested().has_value();
  const Json result = fill_in();
  show_scores(result, options, console);
  ExitCode code =
      card.faults().empty() ? stop_requested().value_or(ExitCode::done) : ExitCode::check_failed;
  if (baseline && card.faults().empty())
    code = judge_sides(*baseline, runs_in(result), false, &repetition, options, document, console);
  console.line("\n{}{}", doctor::verdict_on(findings),
               doctor::findings_text(doctor::without_infos(findings)));

  document["peak_memory_bytes"] = peak_memory() > result["peak_memory_bytes"]
                                      ? Json(peak_memory())
                                      : result["peak_memory_bytes"];
  document["verdict"] = doctor::verdict_on(findings);
  document["findings"] = doctor::findings_json(findings);
  document["total_seconds"] = watch.seconds();
  document.print_and_write(console);
  return code;
}

}  // namespace

ExitCode score_command(const Options& options, Console& console) {
  if (!options.compare.baseline) return take_score(options, std::nullopt, console);
  const std::string name = options.compare.baseline->string();
  const Json baseline = read_baseline_score(name);
  return take_score(
      with_flags(options, reading(name, [&] { return device_flags_of(baseline); })),
      baseline_runs(baseline, name, options.compare.fail_if_slower, console.notifier()), console);
}

}  // namespace enginebench::cli
