#pragma once

#include "runtime/data/examples.h"
#include "runtime/training/accuracy.h"

// An epoch is one pass over a set of examples, in batches of the session's size and a last short
// one. Replicas divide each batch of training among them, and a set to evaluate as a whole.
namespace enginebench {

// The kinds of step that an epoch takes, if it takes at most `slice` examples at a time.
std::vector<StepKind> steps_of_epoch(Mode mode, const DataSize& data, int64_t batch,
                                     int64_t slice = INT64_MAX,
                                     const Replication& replication = {});

// What this replica scores.
Examples part_to_evaluate(const Examples& examples, const Replication& replication);

// Told how many examples are done.
using Progress = std::function<void(int64_t done)>;

struct Score {
  double loss = 0;
  std::optional<double> accuracy;  // over all labels: of examples, tokens, pixels or binary units
  double seconds_waited = 0;       // for data
  Confusion confusion = {};        // of this replica's examples, if one output classifies them
};

// How far an epoch of training has come.
struct EpochState {
  int64_t examples_done = 0;
  double loss = 0;  // their share of the mean over all examples, each as it was met
};

// Goes on from `state` to the end, or to the end of a batch after a stop signal. Returns the
// seconds that it waited for data.
double train_on(Session& session, const Examples& examples, int64_t slice, EpochState& state,
                const Progress& progress);

// A stop signal ends these early, and their result is then of no use.
Score evaluate(const Session& session, const Examples& examples, const Progress& progress = {},
               int64_t slice = INT64_MAX);
// Is given a batch at a time: one row for each example, with the heads side by side.
using TakeRows = std::function<void(int64_t first_example, std::span<const float> rows)>;
void predict(const Session& session, const Examples& examples, const TakeRows& take,
             const Progress& progress = {});

}  // namespace enginebench
