#pragma once

#include "runtime/files/json_lines.h"

namespace enginebench {

// For each finished run in the output of tf_cnn_benchmarks, those keys of a bench document that it
// tells.
nlohmann::ordered_json parse_tf_log(const std::vector<TextLine>& lines);

}  // namespace enginebench
