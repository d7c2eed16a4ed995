#pragma once

#include "runtime/training/accuracy.h"
#include "tools/cli/result_document.h"

namespace enginebench::cli {

// Prints the precision and recall of each class that was a label or an answer, and adds them and
// the confusion matrix to the document.
void show_class_scores(const Confusion& confusion, const ClassNames& names, Console& console,
                       ResultDocument& document);

}  // namespace enginebench::cli
