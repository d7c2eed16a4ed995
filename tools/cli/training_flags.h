#pragma once

#include "tools/cli/console.h"
#include "tools/cli/options.h"

namespace enginebench::cli {

// Overrides the model's optimizer and schedule. Throws for flags that contradict each other, and
// notes those that this optimizer or schedule has no use for.
void apply_training_flags(const TrainingFlags& flags, Precision precision, Model& model,
                          Console& console);

}  // namespace enginebench::cli
