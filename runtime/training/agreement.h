#pragma once

#include "runtime/data/examples.h"
#include "runtime/training/session.h"

// Checks that replicas, which may be on hosts with files of their own, train one model.
namespace enginebench {

// Throws unless all start from the same weights and step, with the same data.
void require_same_start(const Session& session, const TrainingData& data);

// Whether their parameters have the same bits. Throws if they should and do not.
bool check_replicas_identical(const Session& session);

}  // namespace enginebench
