#pragma once

#include "tools/cli/result_document.h"
#include "tools/results/comparison.h"

// How compare and score judge B against A, and how long they run to do so.
namespace enginebench::cli {

// Says when to stop repeating. With --fail_if_slower that is once the verdict is decided or the
// time is up, unless --repeats alone fixes the number.
class Repetition {
 public:
  Repetition(const Options& options, int64_t usual_repeats, Console& console);

  // After each repeat. `comparisons` is called only where they can change the answer.
  bool goes_on(int64_t done, const std::function<Comparisons()>& comparisons);
  // During one, so that the bar moves.
  void show_progress(double repeats_done);
  double seconds() const { return watch_.seconds(); }

 private:
  const CompareOptions& options_;
  Console& console_;
  int64_t least_;
  bool is_open_ended_;
  Stopwatch watch_;
};

// In the format of --format.
void show_table(const Table& table, const Options& options, Console& console);

// Prints the comparisons and adds them to the document. Returns the exit code of --fail_if_slower.
// `repetition` is null if B was not run now.
ExitCode judge_sides(const RunGroups& a, const RunGroups& b, bool took_turns,
                     const Repetition* repetition, const Options& options, ResultDocument& document,
                     Console& console);

}  // namespace enginebench::cli
