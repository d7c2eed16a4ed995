
#include <fmt/format.h>

#include "runtime/host/stop_signal.h"
#include "tools/cli/commands.h"
#include "tools/cli/flag_value.h"
#include "tools/cli/result_document.h"
#include "tools/results/child_process.h"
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

Json run_once(const std::string& command, const char* flag, const std::vector<std::string>& flags) {
  std::vector<std::string> words{"/bin/sh", "-c", command + " \"$@\"", "sh"};
  words.insert(words.end(), flags.begin(), flags.end());
  // That tool has no such flag, and its log is read instead.
  if (command.find("tf_cnn_benchmarks") == std::string::npos) words.emplace_back("--json=-");
  const ChildResult child = run_child(words);
  if (stop_requested()) return {};
  if (child.exit_code != 0)
    throw Error(child.failure_code(), fmt::format("{} failed: {}", flag, child.failure()));
  return parse_result(child.out, fmt::format("the output of {}", flag));
}

// A, B, B, A and so on, which cancels a steady drift. A stop signal ends it with the pairs so far.
std::array<Side, 2> run_in_turns(const Options& options, Console& console) {
  constexpr const char* kFlags[] = {"--a", "--b"};
  const int64_t repeats = options.repeats.value_or(10);
  std::array<Side, 2> sides;
  catch_stop_signals();
  console.progress(0);
  for (int64_t repeat = 0; repeat < repeats; ++repeat) {
    Json results[2];
    for (const int64_t side : {repeat % 2, 1 - repeat % 2}) {
      if (!stop_requested())
        results[side] = run_once(options.commands[side], kFlags[side], options.passed_on);
    }
    if (const auto stop = stop_requested()) {
      if (repeat == 0) throw Error(*stop, "stopped before both commands had run");
      break;
    }
    for (const int side : {0, 1}) {
      add_runs(results[side], fmt::format("the output of {}", kFlags[side]), sides[side]);
      // The next turn is a job of its own, whichever ranks it shows.
      for (RunGroup& group : sides[side].list) group.jobs_with_ranks = 0;
      if (sides[side].list.size() != 1 || std::ssize(sides[side].list[0].rates) != repeat + 1)
        throw bad_input(
            "{} does not make one run with the same settings each time; give a bench command with "
            "a fixed --device",
            kFlags[side]);
    }
    console.progress(static_cast<double>(repeat + 1) / static_cast<double>(repeats));
  }
  return sides;
}

void explain(const Json& comparisons, const Options& options, Console& console) {
  console.line("{}", as_text(comparison_table(comparisons)));
  const Table differences = difference_table(comparisons);
  console.line("\n{}", differences.rows.empty()
                           ? "The settings and hosts that both sides name are the same."
                           : as_text(differences));
  console.line("\n'same' means that the interval lies within {:g}%.", options.margin_percent);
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

// Each once, as every turn of a command brings the same ones.
std::vector<std::string> notes_on(const Side& a, const Side& b) {
  std::vector<std::string> notes;
  std::set<std::string> said;
  for (const Side* side : {&a, &b}) {
    for (const std::string& note : side->notes) {
      if (said.insert(note).second) notes.push_back(note);
    }
    const auto is_nameless = [](const RunGroup& group) {
      return !group.settings.contains("model");
    };
    if (std::ranges::any_of(side->list, is_nameless)) {
      notes.push_back(fmt::format(
          "a log of {} has no header, so nothing shows that both sides ran the same model",
          side == &a ? "A" : "B"));
    }
  }
  return notes;
}

ExitCode check_slowdown(const Json& comparisons, double percent, Console& console) {
  ExitCode code = ExitCode::done;
  for (const Json& each : comparisons) {
    if (each["ci_high"].is_null())
      throw bad_input(
          "--fail_if_slower cannot judge a single run; give each side two or more, with --repeats");
    const double loss = 100 * (1 - each["ratio"].get<double>());
    if (loss <= percent) continue;
    const bool is_sure = each["ci_high"] < 1;
    console.note(printable(fmt::format(
        "{} is {:.1f}% slower in B, {}", text_of(each["label"]), loss,
        is_sure ? "which is more than --fail_if_slower allows" : "but that is within the noise")));
    if (is_sure) code = ExitCode::check_failed;
  }
  return code;
}

}  // namespace

ExitCode compare_command(const Options& options, Console& console) {
  ResultDocument document(options);
  if (options.published) {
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
  // To the gate, a B in which nothing ran or matches is no bad input, but the worst of failures.
  const bool is_gate = options.fail_if_slower.has_value();
  const auto [a, b] =
      takes_turns ? run_in_turns(options, console)
                  : std::array{read_side(options.files[0]), read_side(options.files[1], is_gate)};
  const Comparisons result = compare_groups(a, b, takes_turns, options.margin_percent / 100);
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
  document["margin_percent"] = options.margin_percent;
  document["fail_if_slower"] = options.fail_if_slower ? Json(*options.fail_if_slower) : Json();
  document["comparisons"] = result.list;
  document["unmatched"] = result.unmatched;
  document["mismatches"] = result.mismatches;
  document["notes"] = notes;
  document.write(console);
  if (const auto stop = stop_requested()) return *stop;
  if (!is_gate) return ExitCode::done;
  if (result.mismatches.empty())
    return check_slowdown(result.list, *options.fail_if_slower, console);
  console.note(
      "--fail_if_slower passes only if B ran all of A's work; run both sides to their end with the "
      "same flags");
  return ExitCode::check_failed;
}

}  // namespace enginebench::cli
