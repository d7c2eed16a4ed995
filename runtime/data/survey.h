#pragma once

#include "runtime/data/request.h"
#include "runtime/data/source.h"
#include "runtime/data/tables/schema.h"

namespace enginebench {

// From listings, headers and labels. What is damaged is passed over, since reading will name it.
DataOutline survey(const std::vector<Source>& sources, const DataRequest& request,
                   bool with_targets, const TrainingRows& training_rows);

}  // namespace enginebench
