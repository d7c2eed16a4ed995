#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

#include "runtime/files/json.h"

namespace enginebench {

// For each finished run in the output of tf_cnn_benchmarks, those keys of a bench document that it
// tells.
Json parse_tf_log(std::string_view text, const std::string& name);

}  // namespace enginebench
