#include "tools/cli/gate.h"

#include <fmt/ranges.h>

#include "runtime/host/stop_signal.h"

namespace enginebench::cli {
namespace {

constexpr double kUsualSeconds = 300;

void explain(const Json& comparisons, const Options& options, Console& console) {
  show_table(comparison_table(comparisons), options, console);
  if (options.format == TableFormat::csv) return;
  const Table differences = difference_table(comparisons);
  for (const Table& table : {latency_table(comparisons), origin_table(comparisons), differences}) {
    if (table.rows.empty()) continue;
    console.line("");
    show_table(table, options, console);
  }
  if (differences.rows.empty())
    console.line("\nThe settings and hosts that both sides name are the same.");
  console.line("\n'same' means that the interval lies within {:g}%.",
               options.compare.margin_percent);
  const auto any = [&](const char* key, const Json& value) {
    return std::any_of(comparisons.begin(), comparisons.end(),
                       [&](const Json& each) { return each[key] == value; });
  };
  if (any("ci_low", nullptr)) {
    console.line(
        "One run gives no interval, as its steps are not independent. Use --repeats=5 in bench or "
        "sweep, or compare --a --b.");
  } else if (any("verdict", "inconclusive") && !options.compare.fail_if_slower) {
    console.line("More --repeats, or longer runs, would narrow the interval.");
  }
}

std::string gate_sentence(GateVerdict verdict, bool passes, double percent,
                          const Repetition* repetition, bool had_time_limit) {
  const std::string when =
      repetition != nullptr
          ? fmt::format(" after {} of timing", format_duration(repetition->seconds()))
          : "";
  if (verdict != GateVerdict::undecided)
    return fmt::format("The gate {}, decided{}: B is {}more than {:g}% slower.",
                       passes ? "passes" : "fails", when, passes ? "not " : "", percent);
  return fmt::format(
      "The gate {} {:g}%, but that is undecided{}{}. More repeats on both sides would decide it.",
      passes ? "passes, as the runs so far show no loss of over"
             : "fails, as the runs so far show a loss of over",
      percent, when, had_time_limit ? ", as the time is up" : "");
}

}  // namespace

Repetition::Repetition(const Options& options, int64_t usual_repeats, Console& console)
    : options_(options.compare),
      console_(console),
      least_(options.repeats.value_or(usual_repeats)),
      is_open_ended_(repeats_until_decided(options)) {
  catch_stop_signals();
  console.progress(0);
}

bool Repetition::goes_on(int64_t done, const std::function<Comparisons()>& comparisons) {
  constexpr int64_t kFewest = 2;  // for an interval
  if (stop_requested()) return false;
  show_progress(static_cast<double>(done));
  // Only a limit that the user has set cuts the usual repeats short.
  if (done < (options_.max_seconds ? kFewest : least_)) return true;
  const double at_next = seconds() * static_cast<double>(done + 1) / static_cast<double>(done);
  if (!is_open_ended_ || at_next > options_.max_seconds.value_or(kUsualSeconds)) return false;
  if (done < least_) return true;
  const Comparisons found = comparisons();
  return found.mismatches.empty() &&
         gate_verdict(found.list, options_.fail_if_slower.value()) == GateVerdict::undecided;
}

void Repetition::show_progress(double repeats_done) {
  const double share = repeats_done / static_cast<double>(least_);
  console_.progress(share <= 1 ? share : seconds() / options_.max_seconds.value_or(kUsualSeconds));
}

void show_table(const Table& table, const Options& options, Console& console) {
  console.line("{}", options.format == TableFormat::markdown ? as_markdown(table)
                     : options.format == TableFormat::csv    ? as_csv(table)
                                                             : as_text(table));
}

ExitCode judge_sides(const RunGroups& a, const RunGroups& b, bool took_turns,
                     const Repetition* repetition, const Options& options, ResultDocument& document,
                     Console& console) {
  const std::optional<double> percent = options.compare.fail_if_slower;
  const Comparisons result = compare_groups(a, b, took_turns, options.compare.margin_percent / 100);
  // With --fail_if_slower, a B in which nothing ran or matches is no bad input, but the worst of
  // failures.
  if (result.list.empty() && !percent) {
    throw bad_input("no run of A agrees with one of B in {}; run both with the same lists",
                    fmt::join(result.matched_by, ", "));
  }
  const std::vector<std::string> notes = notes_on(a, b);
  for (const auto* lines : {&notes, &result.unmatched}) {
    for (const std::string& note : *lines) console.note(printable(note));
  }
  if (!result.list.empty()) explain(result.list, options, console);
  for (const std::string& mismatch : result.mismatches) console.note(printable(mismatch));
  document["alternated"] = took_turns;
  document["margin_percent"] = options.compare.margin_percent;
  document["fail_if_slower"] = percent ? Json(*percent) : Json();
  document["comparisons"] = result.list;
  document["unmatched"] = result.unmatched;
  document["mismatches"] = result.mismatches;
  document["notes"] = notes;
  if (!percent || stop_requested()) return stop_requested().value_or(ExitCode::done);
  if (!result.mismatches.empty()) {
    console.note(
        "--fail_if_slower passes only if B ran all of A's work; run both sides to their end with "
        "the same flags");
    document["gate"] = {{"passed", false}, {"decided", true}};
    return ExitCode::check_failed;
  }
  const ExitCode code = check_slowdown(result.list, *percent, console.notifier());
  const GateVerdict verdict = gate_verdict(result.list, *percent);
  document["gate"] = {{"passed", code == ExitCode::done},
                      {"decided", verdict != GateVerdict::undecided}};
  const std::string sentence =
      gate_sentence(verdict, code == ExitCode::done, *percent, repetition,
                    repetition != nullptr && repeats_until_decided(options));
  options.format == TableFormat::csv ? console.note(sentence) : console.line("\n{}", sentence);
  return code;
}

}  // namespace enginebench::cli
