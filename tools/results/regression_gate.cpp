#include "tools/results/regression_gate.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "runtime/host/stop_signal.h"
#include "tools/results/child_process.h"
#include "tools/results/table.h"

namespace enginebench {
namespace {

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

}  // namespace

std::array<RunGroups, 2> run_in_turns(const Turns& turns, const GoesOn& goes_on) {
  constexpr const char* kFlags[] = {"--a", "--b"};
  std::array<RunGroups, 2> sides;
  for (int64_t repeat = 0; repeat == 0 || goes_on(repeat, sides); ++repeat) {
    Json results[2];
    for (const int64_t side : {repeat % 2, 1 - repeat % 2}) {
      if (!stop_requested())
        results[side] = run_once(turns.commands[side], kFlags[side], turns.flags);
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
  }
  return sides;
}

std::vector<std::string> notes_on(const RunGroups& a, const RunGroups& b) {
  std::vector<std::string> notes;
  std::set<std::string> said;
  for (const RunGroups* side : {&a, &b}) {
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

GateVerdict gate_verdict(const Json& comparisons, double percent) {
  // A look after each repeat gives chance many tries, so the intervals are wider.
  constexpr double kWidening = 1.3;
  const double limit = 1 - percent / 100;
  GateVerdict verdict = GateVerdict::passed;
  for (const Json& each : comparisons) {
    if (each["ci_high"].is_null()) return GateVerdict::undecided;
    const auto ratio = each["ratio"].get<double>();
    const double reach = std::pow(each["ci_high"].get<double>() / ratio, kWidening);
    if (ratio * reach < limit) return GateVerdict::failed;
    if (ratio / reach < limit) verdict = GateVerdict::undecided;
  }
  return verdict;
}

ExitCode check_slowdown(const Json& comparisons, double percent, const Notify& note) {
  ExitCode code = ExitCode::done;
  for (const Json& each : comparisons) {
    if (each["ci_high"].is_null())
      throw bad_input(
          "--fail_if_slower cannot judge a single run; give each side two or more, with --repeats");
    const double loss = 100 * (1 - each["ratio"].get<double>());
    if (loss <= percent) continue;
    const bool is_sure = each["ci_high"] < 1;
    note(printable(fmt::format(
        "{} is {:.1f}% slower in B, {}", text_of(each["label"]), loss,
        is_sure ? "which is more than --fail_if_slower allows" : "but that is within the noise")));
    if (is_sure) code = ExitCode::check_failed;
  }
  return code;
}

}  // namespace enginebench
