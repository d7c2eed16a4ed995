#pragma once

#include "runtime/training/imported/fitting.h"

namespace enginebench {

// For a model that learns numbers from arrays. Labels far from a scale of 1 are scaled as a table's
// are if the last layer has learnt nothing yet, and get a warning if it may have.
void fit_label_scale(ModelSpec& spec, const LabelOutline& labels, bool has_new_head,
                     const ImportedFit& fit);

}  // namespace enginebench
