#pragma once

#include "runtime/training/accuracy.h"
#include "tools/cli/result_document.h"

namespace enginebench::cli {

// The intersection over union: the mean over the classes that were a label or an answer, and that
// of one class. A class that was neither has 1.
double mean_iou(const Confusion& confusion);
double iou_of_class(const Confusion& confusion, int32_t label);

// Prints the precision and recall of each class that was a label or an answer, and adds them and
// the confusion matrix to the document. Masks also get the intersection over union.
void show_class_scores(const Confusion& confusion, const ClassNames& names, bool of_masks,
                       Console& console, ResultDocument& document);

}  // namespace enginebench::cli
