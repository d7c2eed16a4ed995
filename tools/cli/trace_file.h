#pragma once

#include <filesystem>

#include "runtime/training/run.h"

namespace enginebench::cli {

// The timeline of the run's last full step, in the Trace Event Format that Perfetto opens.
void write_trace(const Run& run, const std::filesystem::path& path);

}  // namespace enginebench::cli
