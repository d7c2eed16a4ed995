#pragma once

#include "runtime/training/model_choice.h"

// An imported model as a Donkey Car's pilot, which learns steering and throttle from tubs.
namespace enginebench {

// Gives it the losses and preprocessing of the zoo's pilot with such outputs. Throws if there is
// none, or if the user's options are not for a pilot.
void make_pilot(ModelSpec& spec, const ModelChoice& choice);

}  // namespace enginebench
