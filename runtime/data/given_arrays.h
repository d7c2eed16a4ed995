#pragma once

#include "runtime/data/data_spec.h"
#include "runtime/data/part.h"

// Examples that a program has in memory. They are taken as those of an NPZ file are.
namespace enginebench {

struct GivenArrays {
  // An array without a name is for the model's input at that place.
  std::vector<std::pair<std::string, Array>> inputs;
  std::optional<Array> labels = {};
  std::vector<std::string> class_names = {};  // that the labels number
};

// Throws if the model has no such inputs.
Part part_of_given(const GivenArrays& given, const DataSpec& model);

// Turns labels that number `own` names into the model's numbers for those classes.
Array renumbered(const Array& labels, const std::vector<std::string>& own, const ClassNames& model);

}  // namespace enginebench
