#pragma once

#include "runtime/data/examples.h"
#include "runtime/session.h"

// One pass over a set of examples, in batches of the session's size and a last short one.
namespace enginebench {

// The one or two kinds of step that a pass takes.
std::vector<StepKind> steps_of_pass(Mode mode, const Examples& examples, int64_t batch);

// Told how many examples are done.
using Progress = std::function<void(int64_t done)>;

struct Score {
  double loss = 0;
  std::optional<double> accuracy;
};

// A stop signal ends these early, and their result is then of no use.

// Returns the mean loss of the examples, each as it was met.
double train_pass(Session& session, const Examples& examples, const Progress& progress);
Score evaluate(const Session& session, const Examples& examples, const Progress& progress = {});
// One row for each example, with the heads side by side.
std::vector<float> predict(const Session& session, const Examples& examples,
                           const Progress& progress = {});

}  // namespace enginebench
