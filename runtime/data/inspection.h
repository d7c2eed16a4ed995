#pragma once

#include "runtime/data/examples.h"
#include "runtime/formats/array.h"

// Warnings about data that can be trained on, but is probably not what was meant.
namespace enginebench {

// Also counts the examples of each class, for the report.
void inspect_classes(const Examples& examples, const DataSpec& model, DataReport& report);

void inspect_scale(const Array& x, const DataSpec& model, DataReport& report);

}  // namespace enginebench
