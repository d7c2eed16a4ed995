#pragma once

#include "tools/cli/result_document.h"

namespace enginebench::cli {

// A run that only passes the weights on.
RunOptions for_export(RunOptions options);

// Writes the car's .tflite file from a run for inference, and says how to drive it.
void write_pilot(Run& run, const std::filesystem::path& path, ResultDocument& document,
                 Console& console);

}  // namespace enginebench::cli
