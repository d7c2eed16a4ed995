#pragma once

#include "runtime/data/outline.h"
#include "runtime/data/tables/sheet.h"

namespace enginebench {

// Given the number of rows, those that training will see.
using TrainingRows = std::function<std::vector<int64_t>(int64_t count)>;

// Decides what each column is, and learns its scaling or categories from the training rows. The
// first sheet says which columns there are. Every row must have a target.
DataOutline learn_schema(const std::vector<Sheet>& sheets, const TableOptions& options,
                         const TrainingRows& training_rows, DataReport& report);

// The name of the class that each row's target stands for, so that 1 and 1.0 are the same.
std::vector<std::string> classes_of_rows(const Sheet& sheet, size_t column);

}  // namespace enginebench
