#pragma once

#include <filesystem>

#include "runtime/training/session.h"

namespace enginebench {

// Writes a Donkey Car model with the session's weights as the .tflite file that a car of any
// version loads, and keeps another that was there. Returns its size.
int64_t export_pilot(const Session& session, const std::filesystem::path& path, const Notify& note);

// What the file cannot tell the car, as lines of its myconfig.py.
std::vector<std::string> car_settings(const ModelSpec& spec);

}  // namespace enginebench
