
#include <fmt/ranges.h>

#include "runtime/host/stop_signal.h"
#include "tools/cli/commands.h"
#include "tools/cli/flag_value.h"
#include "tools/cli/result_document.h"
#include "tools/results/published.h"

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

void explain(const Json& comparisons, const Options& options, Console& console) {
  console.line("{}", as_text(comparison_table(comparisons)));
  if (const Table latencies = latency_table(comparisons); !latencies.rows.empty())
    console.line("\n{}", as_text(latencies));
  const Table differences = difference_table(comparisons);
  console.line("\n{}", differences.rows.empty()
                           ? "The settings and hosts that both sides name are the same."
                           : as_text(differences));
  console.line("\n'same' means that the interval lies within {:g}%.",
               options.compare.margin_percent);
  const auto any = [&](const char* key, const Json& value) {
    return std::any_of(comparisons.begin(), comparisons.end(),
                       [&](const Json& each) { return each[key] == value; });
  };
  if (any("ci_low", nullptr)) {
    console.line(
        "One run gives no interval, as its steps are not independent. Use sweep --repeats=5, or "
        "compare --a --b.");
  } else if (any("verdict", "inconclusive")) {
    console.line("More --repeats, or longer runs, would narrow the interval.");
  }
}

}  // namespace

ExitCode compare_command(const Options& options, Console& console) {
  ResultDocument document(options);
  if (options.compare.published) {
    const Side ours = read_side(options.files.front());
    for (const std::string& note : ours.notes) console.note(printable(note));
    document["comparisons"] = Json::array();
    document["notes"] = ours.notes;
    document["published"] = published_results(ours.list);
    console.line("{}\n", as_text(published_table(document["published"])));
    console.line(
        "The batch is for each GPU. Ratios are given where precision and GPUs agree, for A's best "
        "run.\n"
        "Before TensorFlow 1.10, tf_cnn_benchmarks applied no dropout.");
    document.write(console);
    return ExitCode::done;
  }

  const bool takes_turns = options.files.empty();
  // With --fail_if_slower, a B in which nothing ran or matches is no bad input, but the worst of
  // failures.
  const bool is_gate = options.compare.fail_if_slower.has_value();
  if (takes_turns) catch_stop_signals();
  const auto [a, b] =
      takes_turns ? run_in_turns(options.compare.turns, options.repeats.value_or(10),
                                 [&](double share) { console.progress(share); })
                  : std::array{read_side(options.files[0]), read_side(options.files[1], is_gate)};
  const Comparisons result =
      compare_groups(a, b, takes_turns, options.compare.margin_percent / 100);
  if (result.list.empty() && !is_gate) {
    throw bad_input("no run of A agrees with one of B in {}; run both with the same lists",
                    fmt::join(result.matched_by, ", "));
  }
  const std::vector<std::string> notes = notes_on(a, b);
  for (const auto* lines : {&notes, &result.unmatched}) {
    for (const std::string& note : *lines) console.note(printable(note));
  }
  if (!result.list.empty()) explain(result.list, options, console);
  for (const std::string& mismatch : result.mismatches) console.note(printable(mismatch));
  document["alternated"] = takes_turns;
  document["margin_percent"] = options.compare.margin_percent;
  document["fail_if_slower"] =
      options.compare.fail_if_slower ? Json(*options.compare.fail_if_slower) : Json();
  document["comparisons"] = result.list;
  document["unmatched"] = result.unmatched;
  document["mismatches"] = result.mismatches;
  document["notes"] = notes;
  document.write(console);
  if (const auto stop = stop_requested()) return *stop;
  if (!is_gate) return ExitCode::done;
  if (result.mismatches.empty())
    return check_slowdown(result.list, *options.compare.fail_if_slower, console.notifier());
  console.note(
      "--fail_if_slower passes only if B ran all of A's work; run both sides to their end with the "
      "same flags");
  return ExitCode::check_failed;
}

}  // namespace enginebench::cli
