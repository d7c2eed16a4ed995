#pragma once

#include "tools/cli/result_document.h"

namespace enginebench::cli {

// A trained model, ready for one pass over the data.
struct Scoring {
  Scoring(const Options& options, Console& console, Mode mode);

  // Writes the document.
  void finish(const Options& options, Console& console);

  Run run;
  Examples examples;
  Progress progress;
  ResultDocument document;
};

// Prints the loss and whatever else suits the model, and adds them to the document.
void show_score(const Run& run, const RunOptions& options, const Score& score, Console& console,
                ResultDocument& document);

}  // namespace enginebench::cli
