#pragma once

#include <filesystem>

#include "runtime/training/session.h"

namespace enginebench {

// A Donkey Car model with the session's weights, as the file that a car of any version loads.
// Throws if such a file cannot hold it.
std::string pilot_as_tflite(const Session& session);

// Writes that file, and keeps another that was there. Returns its size.
int64_t export_pilot(const Session& session, const std::filesystem::path& path, const Notify& note);

// What the file cannot tell the car, as lines of its myconfig.py.
std::vector<std::string> car_settings(const ModelSpec& spec);

}  // namespace enginebench
