#pragma once

#include "runtime/files/json.h"

namespace enginebench::report {

// For a run with --profile: its slowest operations and, if it has measured its roofs, what limits
// each. Nothing for any other.
std::string profile_html(const Json& run);

}  // namespace enginebench::report
