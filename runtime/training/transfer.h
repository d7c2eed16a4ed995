#pragma once

#include <set>

#include "runtime/training/checkpoint.h"

// Which of a file's weights a run takes over, and which it leaves as they are.
namespace enginebench {

// The tensors that start from random values, although the rest comes from the file: a last layer
// that has other classes, and a head that the file lacks.
std::set<std::string> new_tensors(const Model& model, const Checkpoint& weights,
                                  bool has_other_classes);

// A pattern may have wildcards, and names a tensor or all below a layer. "backbone" stands for all
// but the head. Throws if one matches nothing, or if nothing is left to train.
void freeze_matching(Model& model, const std::vector<std::string>& patterns);

}  // namespace enginebench
