#pragma once

#include <filesystem>

#include "core/error.h"
#include "tools/results/sweep.h"

// What becomes of an earlier sweep's file.
namespace enginebench {

// Takes over its runs, if it is there. Throws unless they are from that host and this release.
void resume_sweep(Sweep& sweep, const std::filesystem::path& path, const Json& host,
                  const Notify& note);

// Keeps it under another name if it is unfinished, so that a forgotten --resume costs no runs.
void keep_unfinished_sweep(const std::filesystem::path& path, const Notify& note);

}  // namespace enginebench
