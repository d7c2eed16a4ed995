#pragma once

#include "runtime/training/session.h"

namespace enginebench {

// A Donkey Car model with the session's weights, as the .tflite file that a car of any version
// loads.
std::string pilot_as_tflite(const Session& session);

}  // namespace enginebench
